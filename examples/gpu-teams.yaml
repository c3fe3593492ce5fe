# Three teams share 24 GPUs in two racks. docs/files.md has every field.
#
#   berth simulate -f examples/gpu-teams.yaml
#   berth explain group ml/giant -f examples/gpu-teams.yaml

settings:
  starvation_timeout: 10m       # then room is set aside for what waits
  resources: {licence: 2}       # the cluster's, and on no node

queues:
  - name: research
    guarantee: {gpu: 16}
    weight: 2
  - {name: vision, parent: research, guarantee: {gpu: 8}}
  - {name: speech, parent: research, guarantee: {gpu: 8}, min_run_time: 10m}
  - {name: product, guarantee: {gpu: 4}, limit: {gpu: 8}}

namespaces:
  - {name: ml, quota: {gpu: 24}}
  - {name: lab, quota: {pods: 3}}

x-machine: &machine {cpu: 64, memory: 512Gi, gpu: 4, gpu_model: A100, gpu_memory: 80Gi}

nodes:
  - {<<: *machine, name: a, replicas: 2, labels: {rack: a}}
  - {<<: *machine, name: b, replicas: 3, labels: {rack: b}}
  - name: rented
    cpu: 64
    memory: 512Gi
    labels: {rack: b}
    available_until: 2099-01-01T00:00:00Z    # it gets no pod that is expected to end later
    devices:
      - {id: gpu-0, attributes: {model: H100, memory: 80Gi, numa: 0}}
      - {id: gpu-1, attributes: {model: H100, memory: 80Gi, numa: 0}, unhealthy: true}
      - {id: gpu-2, attributes: {model: H100, memory: 80Gi, numa: 1}}
      - {id: gpu-3, attributes: {model: H100, memory: 80Gi, numa: 1}}

pods:
  # All three or none, in the tightest rack that holds them. One member describes the group.
  - {name: train-launcher, namespace: ml, queue: vision, cpu: 2, memory: 4Gi, group: train}
  - name: train
    namespace: ml
    replicas: 2
    queue: vision
    cpu: 16
    memory: 128Gi
    gpu: 4
    group: {name: train, prefer: [host, rack], on_loss: stop}

  # It can start with two, and grows as room allows.
  - name: tune
    namespace: ml
    replicas: 3
    queue: speech
    cpu: 8
    memory: 64Gi
    gpu: 2
    expected_duration: 2h
    group: {name: tune, min: 2, require: rack}

  # No rack has room for it, so none of it is placed.
  - {name: giant, namespace: ml, replicas: 5, queue: speech, cpu: 8, memory: 64Gi, gpu: 4, group: {name: giant, require: rack}}

  # Two GPUs on one NUMA node: H100s if there are any, or else A100s.
  - name: serve
    queue: product
    priority: 10
    cpu: 8
    memory: 32Gi
    devices:
      - count: 2
        selector: {model: H100}
        same: numa
        alternatives:
          - {count: 2, selector: {model: A100}}

  # Shares of a GPU, by its memory. The namespace's quota holds the fourth back.
  - {name: notebook, namespace: lab, replicas: 4, queue: product, cpu: 1, memory: 8Gi, gpu: 10Gi}

  # The third waits for a licence.
  - {name: solver, replicas: 3, queue: product, cpu: 4, memory: 8Gi, cluster_requests: {licence: 1}}
