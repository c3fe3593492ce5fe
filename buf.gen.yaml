version: v2
clean: true
plugins:
  - local: [go, tool, -modfile=tools/protoc/go.mod, protoc-gen-go]
    out: gen
    opt: paths=source_relative
    exclude_types: [berth.record]
  - local: [go, tool, -modfile=tools/protoc/go.mod, protoc-gen-go-grpc]
    out: gen
    opt: paths=source_relative
  - local: [go, tool, -modfile=tools/protoc/go.mod, protoc-gen-go]
    out: service/internal/record/recordpb
    opt: paths=source_relative
    types: [berth.record]
  # Encoders that do without reflection, for what there is one of for each pod. Package codec uses them.
  - local: [go, tool, -modfile=tools/protoc/go.mod, protoc-gen-go-vtproto]
    out: gen
    opt: [paths=source_relative, features=size+marshal+unmarshal]
    types:
      - berth.v1.PodService.SubmitPods
      - berth.v1.PodService.PlacePods
      - berth.v1.PodService.ReportPods
      - berth.v1.PodService.ReleasePods
      - berth.v1.WatchPlacementsResponse
  - local: [go, tool, -modfile=tools/protoc/go.mod, protoc-gen-go-vtproto]
    out: service/internal/record/recordpb
    opt: [paths=source_relative, features=size+marshal+unmarshal]
    types: [berth.record]
