# A small fleet and its work, in berth's short form. docs/files.md has every field.
#
#   berth simulate -f examples/cluster.yaml

nodes:
  - name: east          # east-0 and east-1
    replicas: 2
    cpu: 8
    memory: 32Gi
    zone: east
  - name: west
    cpu: 16
    memory: 64Gi
    zone: west
    labels: {disk: ssd}
  - name: trainer
    cpu: 32
    memory: 256Gi
    zone: west
    gpu: 4
    gpu_model: A100
    taints: [dedicated=ml:NoSchedule]

pods:
  # This one runs already. berth counts it and leaves it where it is.
  - name: db
    node: west
    cpu: 4
    memory: 16Gi
    labels: {app: db}

  # Even across the zones, and one to a node, since each takes port 443.
  - name: web
    replicas: 3
    cpu: 2
    memory: 4Gi
    labels: {app: web}
    ports: [443]
    spread:
      - topology_key: topology.kubernetes.io/zone
        selector: {app: web}

  # On the same node as the database.
  - name: cache
    cpu: 500m
    memory: 8Gi
    pod_affinity:
      required:
        - topology_key: kubernetes.io/hostname
          selector: {app: db}

  # Only on a fast disk.
  - name: indexer
    cpu: 2
    memory: 4Gi
    node_selector: {disk: ssd}

  # Three whole GPUs, before anything else.
  - name: train
    priority: 100
    cpu: 16
    memory: 128Gi
    gpu: 3
    gpu_model: [A100, H100]
    tolerations: [dedicated=ml]

  # These two share the fourth.
  - name: notebook
    replicas: 2
    cpu: 2
    memory: 16Gi
    gpu: 0.5
    tolerations: [dedicated=ml]

  # No GPU is left, so this one waits, and says why.
  - name: finetune
    cpu: 4
    memory: 32Gi
    gpu: 1
    tolerations: [dedicated=ml]
