# What can be bought, for "berth demand".
#
#   berth demand --types examples/node-types.yaml --zones east,west -f examples/pods.csv

nodes:
  - {name: small, cpu: 8, memory: 32Gi, labels: {disk: hdd}, numbers: {price: 0.4}}
  - {name: large, cpu: 32, memory: 128Gi, labels: {disk: ssd}, numbers: {price: 1.5}}
  - name: gpu
    zone: east
    cpu: 64
    memory: 512Gi
    gpu: 4
    gpu_model: A100
    taints: [dedicated=ml:NoSchedule]
    numbers: {price: 12, max_count: 2}

# Daemons: each takes its room first, on every new node that it selects and tolerates.
pods:
  - {name: log-agent, cpu: 250m, memory: 256Mi}
