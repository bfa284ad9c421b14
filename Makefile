PYTHON ?= python3
BIN := .venv/bin
TESTS ?= tests
WORKERS ?= 2
VERSIONS ?= test-lowest test-newest
# A few tests of each library that foretape leans on.
QUICK_TESTS := \
	tests/test_dependencies.py \
	'tests/test_docs.py::test_examples_run[features.md]' \
	tests/backtest/test_tuning.py::test_the_command_writes_the_trials_and_saves_the_best \
	tests/cli/test_app.py \
	tests/cli/test_terminal.py::test_users_text_stays_text \
	tests/core/test_compiling.py \
	tests/core/test_gpus.py \
	tests/core/test_threads.py \
	tests/features/test_saved_functions.py \
	tests/features/test_talib.py \
	tests/features/test_transformer.py \
	tests/io/test_appending.py \
	tests/io/test_exports.py \
	tests/nets/test_networks.py

.PHONY: install demo test test-lowest test-newest test-versions test-versions-quick lint docs docs-outputs lock

install: .venv/installed

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/foretape demo -o demo

test: install
	$(BIN)/python -m pytest -q -n $(WORKERS) $(TESTS)

test-versions: $(VERSIONS)

test-versions-quick:
	$(MAKE) $(VERSIONS) TESTS="$(QUICK_TESTS)"

# Each installs foretape afresh, as a user does, without the lock file.
test-lowest: PINS = $$($(PYTHON) tests/floors.py)
test-lowest test-newest: test-%:
	$(PYTHON) -m venv --clear .venv-$*
	.venv-$*/bin/python -m pip install --quiet --no-compile --only-binary :all: ".[test]" $(PINS)
	.venv-$*/bin/python -m pytest -q -n $(WORKERS) $(TESTS)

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
