PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test test-opensearch lint format

demo: $(READY)
	$(BIN)/fewner fit examples/tickets.txt -o runs/demo
	$(BIN)/fewner predict runs/demo examples/new_tickets.txt

test: lint
	$(BIN)/pytest

test-opensearch: $(READY)
	$(BIN)/python -m tests.opensearch_server $(BIN)/pytest tests/augment/retrieval/test_opensearch.py

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(READY)
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

$(READY): pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements-dev.txt -e .
	touch $@
