version: "2"

run:
  timeout: 15m
  build-tags: [browser, etcd, tools]

linters:
  default: standard
  enable:
    - bidichk
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - misspell
    - nolintlint
    - reassign
    - unconvert
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        # The core is a pure state machine: no I/O, locks or randomness, and no types but its own.
        core:
          list-mode: strict
          files: ["${base-path}/internal/core/**", "!$test"]
          allow:
            - github.com/berth-scheduler/berth/internal/core
            - golang.org/x/sys/cpu$
            - cmp$
            - container/
            - encoding/binary$
            - errors$
            - fmt$
            - hash/fnv$
            - hash/maphash$
            - iter$
            - maps$
            - math$
            - math/big$
            - math/bits$
            - net/netip$
            - reflect$
            - slices$
            - sort$
            - strconv$
            - strings$
            - time$
            - unicode
            - unsafe$
        go-client:
          list-mode: lax
          files: ["${base-path}/clients/go/**", "!$test"]
          deny:
            - pkg: github.com/berth-scheduler/berth/service
              desc: programs that use the client should not have to link the server
            - pkg: k8s.io
              desc: programs that use the client should not have to link Kubernetes
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          msg: the core has no clock; its caller tells it the time
        - pattern: ^(fmt\.Print(f|ln)?|print|println)$
          msg: the core does no I/O
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      # QF1008 would drop the name of an embedded field even where it tells the reader what is meant.
      checks: [all, -QF1008, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022]
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^internal/core/
      - linters: [forbidigo]
        path: _test\.go$
        text: does no I/O
      # golangci-lint 2.12 does not see that these files' methods are called through the generic interface subject.
      - linters: [unused]
        path: ^service/internal/api/watch_(nodes|pods|unit)\.go$

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/berth-scheduler/berth]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
