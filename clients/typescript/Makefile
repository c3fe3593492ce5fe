# The tests and the benchmark start the server that $BERTH names.
export BERTH ?= $(abspath ../../bin/berth)
BIN := node_modules/.bin
BUF ?= npx --yes --prefer-offline @bufbuild/buf@1.75.0
DIST ?= .
INSTALLED := node_modules/.package-lock.json
SOURCES := $(shell find src -name '*.ts') tsconfig.json

# Generates src/gen beneath a folder, with an index of every file.
define generate
	$(BUF) generate --output $(1)
	cd $(1)/src/gen && find berth -name '*.ts' | LC_ALL=C sort | sed 's|\(.*\)\.ts|export * from "./\1.js";|' > index.ts
endef

.PHONY: node_modules build generate check-generated lint format test pin package bench clean

build: build/.built

node_modules: $(INSTALLED)

$(INSTALLED): package-lock.json
	npm ci --no-audit --no-fund

dist/index.js: $(SOURCES) $(INSTALLED)
	rm -rf dist
	$(BIN)/tsc --noEmitOnError

build/.built: dist/index.js tsconfig.test.json $(wildcard test/*.ts bench/*.ts behaviours/*.ts)
	$(BIN)/tsc --project tsconfig.test.json
	touch $@

generate: $(INSTALLED)
	$(call generate,.)

check-generated: $(INSTALLED)
	$(call generate,build/fresh)
	diff -r build/fresh/src/gen src/gen || { echo 'src/gen is stale; run make generate' >&2; exit 1; }

lint: build
	$(BIN)/biome ci --error-on-warnings --config-path . . ../../examples/typescript

format: $(INSTALLED)
	$(BIN)/biome check --write --config-path . . ../../examples/typescript

test: build
	node --test --test-reporter=spec --test-timeout=120000 $(patsubst %.ts,build/%.js,$(wildcard test/*.test.ts))

pin: build
	PIN=1 node --test build/test/pinned.test.js

package: dist/index.js
	mkdir -p "$(DIST)"
	npm pack --ignore-scripts --pack-destination "$(DIST)"

bench: build
	node build/bench/throughput.js

clean:
	rm -rf dist build *.tgz
