# A made-up GPU cluster, for the made-up day of work in pods.csv:
#
#   berth simulate --replay -f examples/trace --profile spread,pack,pack-gpu --report replay.html
queues:
  - {name: research, guarantee: {gpu: 16}}
  - {name: serving, guarantee: {gpu: 8}}
nodes:
  - {name: large, replicas: 3, cpu: 96, memory: 768Gi, gpu: 8}
  - {name: small, replicas: 2, cpu: 32, memory: 256Gi, gpu: 4}
