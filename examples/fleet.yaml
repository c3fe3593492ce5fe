# A full fleet: preemption, a disruption budget, volumes and a profile of its own.
#
#   berth simulate -f examples/fleet.yaml

profiles:
  - name: thrifty
    numbers:
      price: {weight: 10, best: 0, worst: 1}

# The cache must keep both of its pods.
budgets:
  - name: cache
    selector: {app: cache}
    min_available: 2

x-machine: &machine
  cpu: 4
  memory: 16Gi
  port_range: 30000-32767
  volume_limits: {disk: 2}

nodes:
  - {<<: *machine, name: east-1, zone: east, numbers: {price: 0.4}}
  - {<<: *machine, name: east-2, zone: east, numbers: {price: 0.4}}
  - {<<: *machine, name: west-1, zone: west, numbers: {price: 0.9}}
  - {<<: *machine, name: west-2, zone: west, numbers: {price: 0.1}}

pods:
  # These run already, and fill the east.
  - {name: cache, replicas: 2, node: east-1, cpu: 2, memory: 4Gi, labels: {app: cache}}
  - {name: batch, replicas: 2, node: east-2, cpu: 2, memory: 4Gi, owner: Job/batch, grace_period: 10s}

  # Its disk is in the east, so it has a pod evicted there: of the batch, since the cache has a budget.
  - name: db
    priority: 100
    cpu: 2
    memory: 8Gi
    do_not_evict: true
    volumes:
      - {id: db-data, driver: disk, zone: east, access: SinglePod}

  # Both go to the cheapest node, each with a port from that node's range.
  - name: web
    replicas: 2
    profile: thrifty
    cpu: 1
    memory: 2Gi
    ports: [http=dynamic]
