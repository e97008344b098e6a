# All that proctor needs, in the one namespace to which this is applied.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: proctor
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: proctor
rules:
  # `patch` changes the label by which a policy gives or denies a pod its network.
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, watch, patch, delete]
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
  # To quote a service that fails to start.
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # Only for `proctor doctor`.
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [list]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [create, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: proctor
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: proctor
subjects:
  - kind: ServiceAccount
    name: proctor
