PYTHON ?= python3
BIN := .venv/bin

.PHONY: install run test lint format lock openapi bench

install: .venv/installed

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

.venv/installed: requirements.lock pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.lock -e .
	$(BIN)/python -m compileall -q models service
	$(BIN)/python -m segfill_models.text.fetch
	touch $@

run: install
	$(BIN)/segfill serve

# Idle BLAS threads sleep at once, since spinning would take the core of the other process.
test: install
	OPENBLAS_THREAD_TIMEOUT=4 $(BIN)/pytest -n 2 --dist loadfile

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

format: install
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

lock: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--extra dev -o requirements.lock pyproject.toml

openapi: install
	$(BIN)/python -m segfill.api > openapi/openapi.json

bench: install
	$(BIN)/uv pip install --quiet --python $(BIN)/python -c requirements.lock -e '.[bench]'
	$(BIN)/python -m benchmarks $(ONLY)
