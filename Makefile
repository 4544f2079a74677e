PYTHON ?= python3
TORCH ?= torch==2.13.0
BIN := .venv/bin

.PHONY: demo test lint docs benchmark timings scale accuracy study gpu

demo: .venv/installed
	$(BIN)/fiedler demo

test: .venv/installed
	OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist worksteal

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python docs/make_api.py

benchmark: .venv/installed
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.analysis
	$(BIN)/python -m benchmarks.scripts
	$(BIN)/python -m benchmarks.plain
	$(BIN)/python -m benchmarks.pooling
	$(BIN)/python -m benchmarks.reading

timings: .venv/installed
	$(BIN)/python -m benchmarks.sweep
	$(BIN)/python -m benchmarks.commands

scale: .venv/installed
	$(BIN)/python -m benchmarks.store
	$(BIN)/python -m benchmarks.ranks

gpu: .venv/installed
	$(BIN)/python -c "from fiedler.kernels.devices import check_device; check_device('cuda')"
	$(BIN)/pytest -q -k cuda tests/kernels
	FIEDLER_CUDA=torch $(BIN)/pytest -q -k cuda tests/devices
	FIEDLER_CUDA=triton $(BIN)/pytest -q -k cuda tests/devices
	$(BIN)/python -m benchmarks.gpu

accuracy: .venv/installed
	$(BIN)/python -m benchmarks.accuracy
	$(BIN)/python -m benchmarks.classifiers
	$(BIN)/python -m benchmarks.auto

study: .venv/installed
	$(BIN)/python -m benchmarks.study

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "$(TORCH)" --editable ".[dev]"
	touch $@
