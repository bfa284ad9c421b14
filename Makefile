PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint docs docs-outputs lock

install: .venv/installed

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/foretape demo -o demo

test: install
	$(BIN)/python -m pytest -q -n 2

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable ".[docs]"
	$(BIN)/zensical build --strict

# The pictures need Chromium.
docs-outputs: install
	$(BIN)/python -m tools.manual

# Needs uv. The pins cover every supported platform.
lock:
	uv pip compile pyproject.toml --extra dev --extra docs --universal --python-version 3.15 --upgrade --no-header --no-annotate --quiet -o requirements.lock
