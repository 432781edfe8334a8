# Needs only Python 3.11 or later, and make. Everything is installed into .venv.

PYTHON ?= python3
BIN := .venv/bin
KERNEL_TESTS := tests/runtime/simd tests/runtime/test_threads.py tests/imaging tests/engine \
	tests/papers/methods tests/analysis tests/test_estimate.py tests/test_properties.py \
	tests/test_fields.py tests/test_tracker.py

# On a busy machine, BLAS threads make generating the test scenes several times slower.
export OPENBLAS_NUM_THREADS := 1

.PHONY: demo test test-bounds test-generic lint

# Estimate the flow of a generated scene, and draw it.
demo: .venv/has-core
	mkdir -p out
	$(BIN)/sureflow demo --picture out/demo.png

test: .venv/has-dev
	$(BIN)/pytest

# Check every index in every kernel, vector loads included. These kernels have their own cache.
test-bounds: .venv/has-dev
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest $(KERNEL_TESTS)

# Compile for the oldest processor of this architecture: on x86, no AVX and no fused multiply-add.
test-generic: .venv/has-dev
	NUMBA_CPU_NAME=generic $(BIN)/pytest $(KERNEL_TESTS)

lint: .venv/has-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/has-core: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/has-dev: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/has-core
