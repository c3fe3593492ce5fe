# The tools in clients/python/environment.yml must be on PATH.
PYTHON ?= python3
BERTH  ?= ../../bin/berth
export BERTH
export PYTHONPATH := $(abspath ../../clients/python/src)

.PHONY: lint test

lint:
	ruff check
	ruff format --check
	$(PYTHON) -m mypy

test:
	$(PYTHON) -m pytest -q
