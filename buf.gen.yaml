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
