# Gives new GPU pods our scheduling gate, in namespaces with the label rackconsole/steer=true.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata:
  name: rackconsole-steer
spec:
  # A fault in this policy must not keep anyone from creating pods.
  failurePolicy: Ignore
  # A later webhook may be what gives the pod its GPUs.
  reinvocationPolicy: IfNeeded
  matchConstraints:
    namespaceSelector:
      matchLabels:
        rackconsole/steer: "true"
    objectSelector:
      matchExpressions:
        - {key: app.kubernetes.io/managed-by, operator: NotIn, values: [rackconsole]}
        # The console itself, which could never lift its own gate.
        - {key: app.kubernetes.io/name, operator: NotIn, values: [rackconsole]}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
  matchConditions:
    # A pod does not show what its claims are for. The console lets it go at once if they are for no GPU.
    - name: asks-for-gpus
      expression: >-
        (object.spec.containers + object.spec.?initContainers.orValue([])).exists(container,
          container.?resources.?claims.orValue([]).size() > 0 ||
          container.?resources.?limits.orValue({}).exists(name,
            name.matches('^nvidia[.]com/(gpu|gpu[.]shared|mig-.*)$') &&
            string(container.resources.limits[name]) != '0'))
    - name: has-no-node
      expression: object.spec.?nodeName.orValue('') == ''
    - name: is-not-a-daemon
      expression: >-
        !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'DaemonSet')
    - name: lacks-the-gate
      expression: >-
        !object.spec.?schedulingGates.orValue([]).exists(gate, gate.name == 'rackconsole/placement')
  mutations:
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: >-
          Object{spec: Object.spec{schedulingGates: [Object.spec.schedulingGates{name: 'rackconsole/placement'}]}}
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: rackconsole-steer
spec:
  policyName: rackconsole-steer
