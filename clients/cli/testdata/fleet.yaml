# The cluster that most scripts use, as $FLEET. One pod runs already, and one fits nowhere.
nodes:
  - {name: n1, cpu: 4, memory: 8Gi, zone: a, labels: {disk: ssd}}
  - {name: n2, cpu: 4, memory: 8Gi, zone: b}
  - {name: gpu, cpu: 8, memory: 32Gi, zone: b, gpu: 2, taints: [dedicated=ml:NoSchedule]}
pods:
  - {name: db, namespace: shop, node: n1, cpu: 2, memory: 4Gi, labels: {app: db}}
  - {name: web, replicas: 2, cpu: 1, memory: 1Gi, labels: {app: web}, ports: [443]}
  - {name: train, cpu: 1, memory: 4Gi, gpu: 0.5, tolerations: [dedicated=ml]}
  - {name: big, cpu: 4, memory: 1Gi}
