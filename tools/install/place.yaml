nodes:
  - {name: cli, cpu: 1}
pods:
  - {name: from-cli, cpu: 1}
