# The console's account, which can only read. Both modes need it.
apiVersion: v1
kind: Namespace
metadata:
  name: rackconsole
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: rackconsole
  namespace: rackconsole
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rackconsole-observe
rules:
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [list, watch]
  # To see Jobs that have no pods, and how Jobs end.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  # To count GPUs that come by DRA.
  - apiGroups: [resource.k8s.io]
    resources: [resourceslices, resourceclaims, resourceclaimtemplates]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rackconsole-observe
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: rackconsole-observe
subjects:
  - kind: ServiceAccount
    name: rackconsole
    namespace: rackconsole
