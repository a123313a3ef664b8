# What steering adds to observe.yaml and manage.yaml. It can neither create nor delete a pod or a workload.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rackconsole-steer
rules:
  # To pin a pod to its node and lift our gate.
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch]
  # To stop a workload that cannot be suspended, within its disruption budget.
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  # To say why a workload waits.
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  # To learn a gang's size and ending, and to suspend and resume it.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch, patch]
  - apiGroups: [jobset.x-k8s.io]
    resources: [jobsets]
    verbs: [list, watch, patch]
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs]
    verbs: [list, watch, patch]
  - apiGroups: [trainer.kubeflow.org]
    resources: [trainjobs]
    verbs: [list, watch, patch]
  # To learn a gang's size.
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [list, watch]
  - apiGroups: [leaderworkerset.x-k8s.io]
    resources: [leaderworkersets]
    verbs: [list, watch]
  # For `rackconsole unsteer` to say which namespaces still have the label.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rackconsole-steer
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: rackconsole-steer
subjects:
  - kind: ServiceAccount
    name: rackconsole
    namespace: rackconsole
