# Prometheus alerting rules for berth. They assume a scrape job named berth.
# The thresholds are a start; see docs/operations.md for the metrics.
groups:
  - name: berth-server
    rules:
      - alert: BerthDown
        expr: up{job="berth"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."
      - alert: BerthNotReady
        expr: berth_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not ready. Its log says why."
      - alert: BerthCallsFailing
        expr: |
          sum by (instance) (rate(grpc_server_handled_total{job="berth", grpc_code=~"Internal|Unknown|Unavailable|DataLoss"}[5m]))
            / sum by (instance) (rate(grpc_server_handled_total{job="berth"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls to {{ $labels.instance }} fail."
      - alert: BerthOverloaded
        expr: sum by (instance) (rate(grpc_server_handled_total{job="berth", grpc_code="ResourceExhausted"}[5m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps refusing calls. Find the caller, or raise the cluster's limits."

  - name: berth-clusters
    rules:
      - alert: BerthClusterStalled
        expr: berth_cluster_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Cluster {{ $labels.cluster }} does not answer. Check the disk or etcd."
      - alert: BerthSlowCommits
        expr: histogram_quantile(0.99, sum by (cluster, le) (rate(berth_commit_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Commits of {{ $labels.cluster }} take {{ $value | humanizeDuration }}. Check the disk or etcd."
      - alert: BerthLongWaits
        expr: histogram_quantile(0.9, sum by (cluster, le) (rate(berth_pod_wait_seconds_bucket[15m]))) > 300
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "A tenth of the pods of {{ $labels.cluster }} wait {{ $value | humanizeDuration }} or more."
      - alert: BerthPodsFitNowhere
        expr: berth_pending_pods{cause="no_node_fits"} > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} pods of {{ $labels.cluster }} fit no node. `berth explain` says why."
      - alert: BerthSchedulingHeld
        expr: berth_pending_pods{cause=~"paused|unsynced"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} pods wait because {{ $labels.cluster }} is {{ $labels.cause }}."
      - alert: BerthQueueBelowItsShare
        expr: berth_queue_share < berth_queue_fair_share / 2 and on (cluster, queue) berth_queue_pods{state="pending"} > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The queue {{ $labels.queue }} of {{ $labels.cluster }} has pods waiting, and under half of its share."
      - alert: BerthPodsOverdue
        expr: berth_overdue_pods > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The orchestrator of {{ $labels.cluster }} is late to report on {{ $value }} {{ $labels.state }} pods."
      - alert: BerthWatchBehind
        expr: berth_watch_lag_seconds > 30
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A watcher of {{ $labels.cluster }} is {{ $value | humanizeDuration }} behind."
      - alert: BerthNodesSilent
        expr: sum by (cluster) (berth_nodes{state="silent"}) / sum by (cluster) (berth_nodes) > 0.1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the nodes of {{ $labels.cluster }} send no heartbeats."
      - alert: BerthManyEvictions
        expr: sum by (cluster, reason) (rate(berth_evictions_total{reason!="drained"}[10m])) > 1
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster }} keeps evicting pods: {{ $labels.reason }}."
