# Lets the console run jobs in one namespace. Apply it with `-n NAMESPACE` for each that a profile names.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rackconsole-jobs
rules:
  - apiGroups: [""]
    resources: [pods, services]
    verbs: [create, delete]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # To tell a long image pull from a pod that is stuck.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  - apiGroups: [resource.nvidia.com]
    resources: [computedomains]
    verbs: [create, delete]
  # To ask for GPUs on nodes that offer them by DRA.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaimtemplates]
    verbs: [create, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rackconsole-jobs
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: rackconsole-jobs
subjects:
  - kind: ServiceAccount
    name: rackconsole
    namespace: rackconsole
