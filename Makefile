PYTHON ?= python3
BIN := .venv/bin
BENCHMARKS := algorithms code checkouts suspects ingest scale init incidents embedding retrieval updates vectors lifecycle sharing service listing explorer hooks lessons histories memoryflow encryption backends kills

.PHONY: demo test lint test-neo4j test-ladybug clients bench generated

demo: .venv/kgraph
	@PATH="$(CURDIR)/$(BIN):$$PATH" sh ingest/demo.sh

test: lint
	$(BIN)/pytest --numprocesses=2 --dist=worksteal

lint: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-neo4j: .venv/development
	$(BIN)/python -m tests.backends.run

test-ladybug: .venv/development
	$(BIN)/python -m tests.backends.run ladybug

# Private copies of Claude Code and of GraphQL clients for tests/clients. None needs an install script.
clients:
	npm install --prefix tests/clients --ignore-scripts --no-package-lock --no-audit --no-fund

bench: .venv/development
	@for name in $(BENCHMARKS); do echo "## $$name"; $(BIN)/python -m benchmarks.$$name || exit; echo; done

generated: .venv/development
	$(BIN)/python -m tests.generated

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "kgraph needs Python 3.11 or later: make PYTHON=...")'
	$(PYTHON) -m venv .venv

# An editable install is not compiled, and commands and hooks would pay for that at every start.
.venv/kgraph: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	$(BIN)/python -m compileall -q kgraph
	@touch $@

.venv/development: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[all,dev]'
	$(BIN)/python -m compileall -q kgraph
	@touch $@ .venv/kgraph
