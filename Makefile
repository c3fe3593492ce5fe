BERTH         := bin/berth
REFEREE       ?= bin/referee
BUF           ?= npx --yes @bufbuild/buf@1.75.0
GOLANGCI_LINT ?= go tool -modfile=tools/lint/go.mod golangci-lint
RUFF          ?= ruff

SEED    ?= 1
SEEDS   ?= 2000
FAULTS  ?= 105
NODES   ?= 5000
CASES   ?= 5000
PREEMPT_CASES ?= 2000
PROFILE ?= pack-gpu
LISTS   ?= default

FUZZTIME ?= 2m

GENERATED := gen service/internal/record/recordpb
CHECKS    := $(addprefix tools/checks/,conform packing preemption speed throughput)

.PHONY: help build demo replicas test test-etcd faults fuzz lint lint-python generate check-generated conformance bench bench-etcd packing simulate

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/berth
	go build -o $(BERTH) ./cmd/berth

demo: build ## Watch a real server place pods on a hollow fleet
	$(BERTH) demo

replicas: build ## Run three replicas on a three-member etcd, until Ctrl-C (needs etcd)
	tools/replicas $(BERTH)

test: ## Run the tests; RACE=1 turns on the race detector
	go test $(if $(filter 1,$(RACE)),-race) ./...

# Such tests carry the build tag etcd, and have Etcd in their names.
test-etcd: ## Run the tests that need etcd on PATH; RACE=1 turns on the race detector
	go test $(if $(filter 1,$(RACE)),-race) -tags etcd -run Etcd ./service/...

fuzz: ## Run each fuzz target in turn, for FUZZTIME
	@grep -roE --include=fuzz_test.go '^func Fuzz[A-Za-z]+' . | sed 's|/fuzz_test.go:func||' | sort | while read -r package target; do \
		echo "$$target in $$package"; \
		go test $$package -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 5s || exit; \
	done

faults: ## Check replicas' histories and watches under FAULTS faults, chosen by SEED (needs etcd)
	go test -tags etcd ./service/internal/failover -v -count 1 -timeout 0 -seed $(SEED) -faults $(FAULTS)

simulate: ## Run the fault simulation for SEEDS seeds, from SEED on
	go test ./service/internal/faultsim -run Faults -timeout 0 -seed $(SEED) -seeds $(SEEDS)

lint: ## Lint the Go code and the API (needs Node.js)
	$(GOLANGCI_LINT) run ./...
	$(BUF) lint
	$(BUF) format --diff --exit-code

lint-python: ## Lint the scripts in tools/checks (needs ruff)
	$(RUFF) check --no-cache $(CHECKS)

generate: ## Generate Go code from the .proto files (needs Node.js)
	$(BUF) generate

check-generated: ## Fail unless the generated code is current (needs Node.js)
	fresh=$$(mktemp -d) && trap 'rm -rf "$$fresh"' EXIT && \
	$(BUF) generate --output "$$fresh" && \
	for folder in $(GENERATED); do \
		diff -ru $$folder "$$fresh/$$folder" || { echo "$$folder is out of date; run make generate"; exit 1; }; \
	done

conformance: build $(REFEREE) ## Compare decisions with kube-scheduler's on 7,000 cases (needs Python)
	$(REFEREE) cases -seed $(SEED) -n $(CASES) > bin/cases.jsonl
	tools/checks/conform $(BERTH) bin/cases.jsonl
	$(REFEREE) cases -seed $(SEED) -n $(PREEMPT_CASES) -preempt > bin/cases.jsonl
	tools/checks/conform $(BERTH) bin/cases.jsonl

bench: build $(REFEREE) ## Measure speed beside kube-scheduler, and a server's throughput (needs Python)
	tools/checks/speed $(BERTH) $(REFEREE) --seed $(SEED)
	tools/checks/throughput $(BERTH) $(REFEREE) --seed $(SEED)
	tools/checks/preemption $(BERTH) $(REFEREE) --seed $(SEED)
	go test ./clients/go -run '^$$' -bench Resync -benchtime 5x

bench-etcd: ## Measure failovers, and throughput on etcd beside Pebble, with NODES nodes (needs etcd)
	go test -tags etcd ./service/internal/failover -run '^$$' -bench Etcd -benchtime 1x -nodes $(NODES)

packing: build ## Measure GPU packing on the traces in TRACES=dir (needs Python)
	$(if $(TRACES),,$(error name the traces' folder with TRACES=dir; tools/README.md says where to get them))
	for list in $(LISTS); do \
		tools/checks/packing $(BERTH) "$(TRACES)/openb_pod_list_$$list.csv" --profile $(PROFILE) --first-seed $(SEED) || exit; \
	done

bin/referee: $(wildcard tools/referee/*.go tools/referee/go.*)
	go build -C tools/referee -o ../../$@ .
