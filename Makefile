PYTHON ?= python3
VENV ?= .venv
FUZZ_ROUNDS ?= 100
BIN := $(VENV)/bin
SOURCE := core tui themes

.PHONY: demo test lint fuzz snapshots screenshots catalogue bench clean

demo: $(VENV)/.app
	$(BIN)/diagtui --demo

test: lint
	$(BIN)/pytest -q -n auto

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

fuzz: $(VENV)/.dev
	FUZZ_ROUNDS=$(FUZZ_ROUNDS) $(BIN)/pytest -q -n auto tests/cli/test_fuzz.py tests/core/test_log_properties.py

snapshots: $(VENV)/.dev
	$(BIN)/pytest -q tests/ui --snapshot-update

screenshots: $(VENV)/.dev
	$(BIN)/python -m tools.screenshots
	$(BIN)/python -m tools.codes_page

catalogue: $(VENV)/.dev
	$(BIN)/python -m tools.catalogue

bench: $(VENV)/.dev
	$(BIN)/python -m compileall -q $(SOURCE)
	$(BIN)/python -m benchmarks $(ONLY)

clean:
	rm -rf $(VENV) .bench .hypothesis .mypy_cache .pytest_cache .ruff_cache snapshot_report.html

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# diagtui writes no bytecode while it runs, so an editable install is compiled here.
$(VENV)/.app: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q --disable-pip-version-check -e .
	$(BIN)/python -m compileall -q $(SOURCE)
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q --disable-pip-version-check -e '.[dev]'
	$(BIN)/python -m compileall -q $(SOURCE)
	touch $@ $(VENV)/.app
