# The programs that checks need, for `make tools`. clients/python/environment.yml has Python's.
channels: [conda-forge]
dependencies:
  - etcd=3.4.16
  - golangci-lint=2.12.2
  - grpcurl=1.9.3
  - jq
  - shellcheck=0.11.0
