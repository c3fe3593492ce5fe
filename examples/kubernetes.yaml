# Manifests as kubectl, Helm and Kustomize print them.
#
#   berth simulate -f examples/kubernetes.yaml
apiVersion: v1
kind: Node
metadata:
  name: worker-1
  labels:
    topology.kubernetes.io/zone: east
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: worker-2
  labels:
    topology.kubernetes.io/zone: west
status:
  allocatable: {cpu: "8", memory: 32Gi, pods: "110"}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: serving
value: 1000
---
# web-0 to web-3, spread over nodes and zones as kube-scheduler does by default.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 4
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      priorityClassName: serving
      containers:
        - name: web
          image: example.com/web:1.4
          resources:
            requests: {cpu: 500m, memory: 1Gi}
---
# A pod on each node.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: logs
spec:
  selector:
    matchLabels: {app: logs}
  template:
    metadata:
      labels: {app: logs}
    spec:
      priorityClassName: system-node-critical
      containers:
        - name: logs
          image: example.com/logs:2
          resources:
            limits: {cpu: 100m, memory: 128Mi}
---
# This needs 3 CPUs: the sidecar is running while the second init container does.
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  template:
    spec:
      restartPolicy: Never
      initContainers:
        - name: proxy
          image: example.com/proxy:1
          restartPolicy: Always
          resources:
            requests: {cpu: "1", memory: 256Mi}
        - name: fetch
          image: example.com/fetch:1
          resources:
            requests: {cpu: "2", memory: 1Gi}
      containers:
        - name: migrate
          image: example.com/migrate:1
          resources:
            requests: {cpu: 500m, memory: 2Gi}
