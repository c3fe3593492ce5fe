BERTH   := bin/berth
REFEREE ?= bin/referee
BUF     ?= npx --yes --prefer-offline @bufbuild/buf@1.75.0
PYTHON  ?= python3

# What `make tools` installs is used before the system's.
export PATH := $(CURDIR)/bin/python/bin:$(CURDIR)/bin/tools/bin:$(PATH)
export BUF PYTHON
# A path from here would mean nothing to tests, which run in their own folders.
unexport BERTH

DIST      ?= dist
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

SEED    ?= 1
SEEDS   ?= 2000
FAULTS  ?= 105
NODES   ?= 5000
CASES   ?= 5000
PREEMPT_CASES ?= 2000
PROFILE ?= pack-gpu
LISTS   ?= default

FUZZTIME ?= 2m

RECORD    := service/internal/record
GENERATED := gen $(RECORD)/recordpb docs/reference.md
LIBRARIES := clients/python clients/typescript
DASHBOARD := service/internal/dashboard
NODE_BIN  := "$(CURDIR)/clients/typescript/node_modules/.bin"
CHECKS    := $(addprefix tools/checks/,chart conform harness.py packing preemption queues reading scale speed throughput)
SCRIPTS   := .ci/run tools/install/check tools/release tools/replicas

# These share no memory between goroutines, or only run other programs, so the race detector would just slow them.
UNRACED := ./internal/core/... ./internal/wire ./clients/behaviours ./docs/...
RACED    = $(filter-out $(shell go list $(UNRACED)),$(shell go list ./...))

# $(call go-test,TAGS). The race detector needs cgo; its tag keeps Pebble to the pure Go that is released.
go-test = $(if $(filter 1,$(RACE)),CGO_ENABLED=1 go test -race -tags "pebblegozstd $(1)",go test -tags "$(1)")

# $(call each,FOLDERS,ARGUMENTS) runs make in each folder, and fails if any did.
each = @status=0; for folder in $(1); do BERTH="$(abspath $(BERTH))" $(MAKE) -C $$folder $(2) || status=1; done; exit $$status

.PHONY: help build demo replicas tools test test-etcd test-clients test-docs test-browser test-install faults fuzz simulate \
	lint lint-go lint-api lint-scripts lint-clients lint-dashboard generate check-generated check-breaking pin package release \
	conformance bench bench-decisions bench-scale bench-server bench-files bench-clients bench-etcd packing

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/berth
	go build -o $(BERTH) ./cmd/berth

demo: build ## Watch a real server place pods on a hollow fleet
	$(BERTH) demo

replicas: build ## Run three replicas on a three-member etcd, until Ctrl-C (needs etcd)
	tools/replicas $(BERTH)

tools: bin/tools/.installed bin/python/.installed ## Fetch what the checks need besides Go (needs micromamba, Node.js)
	$(MAKE) -C clients/typescript node_modules
	$(BUF) --version

test: ## Run the Go tests; RACE=1 turns on the race detector
ifeq ($(RACE),1)
	go test $(UNRACED)
	@$(call go-test) $(RACED)
else
	go test ./...
endif

# Such tests carry the build tag etcd, and have Etcd in their names.
test-etcd: ## Run the tests that need etcd; RACE=1 turns on the race detector
	$(call go-test,etcd) -run Etcd $(sort $(dir $(shell grep -rl --include='*_test.go' '^//go:build etcd' ./service)))

test-clients: build ## Test the Python and TypeScript libraries, and the example orchestrator (needs tools)
	$(call each,$(LIBRARIES) examples/orchestrator,test)
	BERTH="$(abspath $(BERTH))" go test -count 1 ./clients/behaviours -drivers=python,asyncio,typescript

test-docs: ## Run the code in the docs, in every language (needs tools)
	$(call each,clients/typescript,build)
	go test -count 1 -tags tools ./docs/...

test-browser: ## Test the dashboard in a browser; SCREENSHOTS=dir keeps pictures (needs chromium)
	go test -count 1 -tags browser ./$(DASHBOARD) $(if $(SCREENSHOTS),-screenshots "$(abspath $(SCREENSHOTS))")

test-install: ## Install the last commit and the packages outside the checkout, and use them (needs tools)
	tools/install/check

fuzz: ## Run each fuzz target in turn, for FUZZTIME
	@grep -roE --include=fuzz_test.go --exclude-dir=bin --exclude-dir=node_modules '^func Fuzz[A-Za-z]+' . | sed 's|/fuzz_test.go:func||' | sort | while read -r package target; do \
		echo "$$target in $$package"; \
		go test $$package -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 5s || exit; \
	done

faults: ## Check replicas' histories and watches under FAULTS faults, chosen by SEED (needs etcd)
	go test -tags etcd ./service/internal/failover -v -count 1 -timeout 0 -seed $(SEED) -faults $(FAULTS)

simulate: ## Run the fault simulation for SEEDS seeds, from SEED on
	go test ./service/internal/faultsim -run Faults -timeout 0 -seed $(SEED) -seeds $(SEEDS)

lint: lint-go lint-api lint-scripts lint-clients lint-dashboard ## Lint and type-check everything (needs tools)

# Cached findings keep the paths of the checkout that made them, which another's exclusions would not match.
lint-go:
	GOLANGCI_LINT_CACHE="$(CURDIR)/bin/lint-cache" golangci-lint run ./...

lint-api:
	$(BUF) lint
	$(BUF) format --diff --exit-code

lint-scripts:
	ruff check --no-cache $(CHECKS) tools/install
	$(PYTHON) -m mypy --config-file tools/checks/mypy.ini $(CHECKS)
	shellcheck --severity warning $(SCRIPTS)

lint-clients:
	$(call each,$(LIBRARIES) examples/orchestrator,lint)

lint-dashboard:
	$(MAKE) -C clients/typescript node_modules
	cd $(DASHBOARD) && $(NODE_BIN)/biome ci --error-on-warnings && $(NODE_BIN)/tsc

generate: ## Generate each language's code, and the API reference, from the protos (needs tools)
	$(BUF) generate
	$(BUF) generate --template buf.gen.reference.yaml
	$(call each,$(LIBRARIES),generate)

check-generated: ## Fail unless all that is generated is current (needs tools)
	fresh=$$(mktemp -d) && trap 'rm -rf "$$fresh"' EXIT && \
	$(BUF) generate --output "$$fresh" && \
	$(BUF) generate --output "$$fresh" --template buf.gen.reference.yaml && \
	for path in $(GENERATED); do \
		diff -ru $$path "$$fresh/$$path" || { echo "$$path is out of date; run make generate"; exit 1; }; \
	done
	$(call each,$(LIBRARIES),check-generated)

check-breaking: ## Fail if the protos or the stored format would break what is in pinned/ (needs tools)
	$(BUF) breaking proto --against pinned/api.binpb
	$(BUF) breaking $(RECORD) --against pinned/record.binpb

pin: check-breaking ## Add what is new in the API, the stored format, the libraries, the CLI and the metrics to pinned/ (needs tools)
	$(BUF) build proto --exclude-source-info --output pinned/api.binpb
	$(BUF) build $(RECORD) --exclude-source-info --output pinned/record.binpb
	go test ./internal/pinned ./clients/cli ./service -count 1 -run '^TestPinned' -pin
	$(call each,$(LIBRARIES),pin)

package: ## Build the Python wheel and the npm tarball into DIST (needs tools)
	mkdir -p "$(DIST)"
	$(call each,$(LIBRARIES),package DIST="$(abspath $(DIST))")

release: ## Build archives for PLATFORMS, the packages and their checksums into DIST (needs tools)
	tools/release "$(DIST)" $(PLATFORMS)

conformance: build $(REFEREE) ## Compare decisions with kube-scheduler's on 7,000 cases (needs Python)
	$(REFEREE) cases -seed $(SEED) -n $(CASES) > bin/cases.jsonl
	tools/checks/conform $(BERTH) bin/cases.jsonl
	$(REFEREE) cases -seed $(SEED) -n $(PREEMPT_CASES) -preempt > bin/cases.jsonl
	tools/checks/conform $(BERTH) bin/cases.jsonl

bench: ## Run the four benchmarks below, one after another (needs Python)
	$(MAKE) --jobs 1 bench-decisions bench-scale bench-server bench-files

bench-decisions: build $(REFEREE) ## Measure decisions on 5,000 nodes, beside kube-scheduler
	tools/checks/speed $(BERTH) $(REFEREE) --seed $(SEED)
	tools/checks/preemption $(BERTH) $(REFEREE) --seed $(SEED)
	tools/checks/queues $(BERTH) $(REFEREE) --seed $(SEED)
	go test ./internal/core -run '^$$' -bench 'Churn|Backlog' -benchtime 2000x
	go test ./internal/core -run '^$$' -bench Review -benchtime 20x

bench-scale: build $(REFEREE) ## Measure decisions on up to 1,000,000 nodes, and draw docs/scale.svg
	tools/checks/scale $(BERTH) $(REFEREE) --seed $(SEED) --rates bin/scale.json
	tools/checks/chart bin/scale.json > docs/scale.svg

bench-server: build $(REFEREE) ## Measure a server, with fsync on
	tools/checks/throughput $(BERTH) $(REFEREE) --seed $(SEED)
	go test ./cmd/berth -run '^$$' -bench 'LargeCluster|Churn' -benchtime 1x -timeout 1h
	go test ./clients/go -run '^$$' -bench Resync -benchtime 5x

bench-files: $(REFEREE) ## Measure the reading of 30 MB manifests
	tools/checks/reading $(REFEREE) --seed $(SEED)

bench-clients: build ## Measure how fast Python and TypeScript submit and watch (needs tools)
	$(call each,$(LIBRARIES),bench)

bench-etcd: ## Measure failovers, and throughput on etcd beside Pebble, with NODES nodes (needs etcd)
	go test -tags etcd ./service/internal/failover -run '^$$' -bench Etcd -benchtime 1x -nodes $(NODES)

packing: build ## Measure GPU packing on the traces in TRACES=dir (needs Python)
	$(if $(TRACES),,$(error name the traces' folder with TRACES=dir; tools/README.md says where to get them))
	for list in $(LISTS); do \
		tools/checks/packing $(BERTH) "$(TRACES)/openb_pod_list_$$list.csv" --profile $(PROFILE) --first-seed $(SEED) || exit; \
	done

bin/referee: $(wildcard tools/referee/*.go tools/referee/go.*)
	go build -C tools/referee -o ../../$@ .

bin/tools/.installed: tools/environment.yml
bin/python/.installed: clients/python/environment.yml
bin/tools/.installed bin/python/.installed:
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix "$(abspath $(@D))" --file $^
	touch $@
