# What manage mode adds to observe.yaml. Jobs can run only where jobs.yaml is applied too.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: rackconsole-manage
rules:
  # To cordon nodes that are on hold.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, patch]
  # To find what finished jobs have left behind.
  - apiGroups: [""]
    resources: [services]
    verbs: [list]
  - apiGroups: [resource.nvidia.com]
    resources: [computedomains]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: rackconsole-manage
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: rackconsole-manage
subjects:
  - kind: ServiceAccount
    name: rackconsole
    namespace: rackconsole
---
# To keep a second console from managing the cluster.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rackconsole-manager
  namespace: rackconsole
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [manager]
    verbs: [list, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rackconsole-manager
  namespace: rackconsole
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: rackconsole-manager
subjects:
  - kind: ServiceAccount
    name: rackconsole
    namespace: rackconsole
