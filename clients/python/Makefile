# The tools in environment.yml must be on PATH.
PYTHON ?= python3
BERTH  ?= ../../bin/berth
DIST   ?= dist
export BERTH

.PHONY: generate check-generated lint test pin package bench

generate:
	$(PYTHON) generate.py

check-generated:
	$(PYTHON) generate.py --check

lint:
	ruff check
	ruff format --check
	$(PYTHON) -m mypy

test:
	$(PYTHON) -m pytest -q

pin:
	PIN=1 $(PYTHON) -m pytest -q tests/test_pinned.py

package:
	$(PYTHON) -m build --no-isolation --wheel --outdir "$(DIST)"

bench:
	PYTHONPATH=src $(PYTHON) tests/bench.py
