# The tools that generate, lint, test and package the client. grpcio brings protoc with it.
name: berth-client
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12.15
  - grpcio=1.80.0
  - protobuf=6.33.5
  - mypy=1.20.0
  - mypy-protobuf=3.5.0
  - types-protobuf=7.34.1.20260518
  - ruff=0.16.9
  - pytest=9.1.1
  - python-build=1.6.1
  - hatchling=1.32.4
  - pip=26.2.1
