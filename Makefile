PYTHON ?= python3
BIN := .venv/bin
PACKAGED := pyproject.toml firmware/main.py $(shell find boards -type f)

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/motewise demo $(ARGS)

# Many tests wait on real time, so even two cores keep three workers busy.
test: lint .tools/installed
	$(BIN)/pytest -n 3 --dist loadfile $(ARGS)

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: $(PACKAGED) | $(BIN)/python
	$(BIN)/python -m pip install --editable .
	touch $@

.venv/installed-test: $(PACKAGED) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[test]'
	touch $@ .venv/installed

.tools/installed: tests/support/install_tools.py | .venv/installed-test
	$(BIN)/python $< .tools
	touch $@
