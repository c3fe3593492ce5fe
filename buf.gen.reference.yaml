# Apart from buf.gen.yaml, whose `clean` would empty docs/.
version: v2
inputs:
  - directory: proto
plugins:
  - local: [go, tool, -modfile=tools/protoc/go.mod, protoc-gen-doc]
    out: docs
    opt: tools/protoc/reference.md.tmpl,reference.md
    strategy: all
