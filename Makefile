# Everything runs in a local virtual environment, which the first target creates.
PYTHON ?= python3
VENV ?= .venv
ORACLE ?= 1
SCALE ?= 1
OP_DB ?= quick
BIN := $(VENV)/bin
OWN_PYTHON := $(shell command -v $(PYTHON) || echo $(PYTHON))
export PATH := $(abspath $(BIN)):$(PATH)
SOURCES := setup.py pyproject.toml $(wildcard tools/*.py) \
           $(shell test -d th && find th -type f && find pyth/_*/ pyth/ffi -name '*.pyx' -o -name '*.pxd')
C_FILES = $(shell find th tests examples benchmarks -name '*.[ch]' -o -name '*.cpp' -o -name '*.cuh')
CYTHON_FILES = $(shell find pyth/_*/ pyth/ffi tests examples benchmarks -name '*.pyx' -o -name '*.pxd')
ARM_OPENBLAS := build/tests/aarch64/openblas

# With a WHEEL, or INSTALLED=1, the GPU's targets use PYTHON as it is, and build and fetch nothing.
WHEEL ?= $(if $(wildcard setup.py),,$(wildcard *.whl))
ifneq ($(WHEEL),)
CUDA_READY := build/wheel
CUDA_PYTHON := PYTHONPATH="$(abspath build/wheel)$${PYTHONPATH:+:$$PYTHONPATH}" $(OWN_PYTHON)
else ifdef INSTALLED
CUDA_PYTHON := $(OWN_PYTHON)
else
CUDA_READY := $(VENV)/cuda
CUDA_PYTHON := $(BIN)/python
endif

.PHONY: demo test test-aarch64 bench test-cuda bench-cuda cuda-bundle peers nvidia lint generate \
        clean build/wheel

# make demo INPUT=photo.jpg
demo: $(VENV)/built
	$(BIN)/python examples/demo.py $(if $(INPUT),"$(INPUT)")

# ORACLE=0 skips the tests that compare against PyTorch, and does not install it.
# SCALE=50 gives Hypothesis 50 times the examples.
# OP_DB=full runs every sample of PyTorch's operator database, in every form.
test: $(VENV)/built $(if $(filter 0,$(ORACLE)),,$(VENV)/peers)
	PYTH_TEST_ORACLE=$(ORACLE) PYTH_TEST_SCALE=$(SCALE) PYTH_TEST_OP_DB=$(OP_DB) \
	    $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

# The C tests under emulation. Debian: gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
test-aarch64: $(VENV)/built $(ARM_OPENBLAS)
	PYTH_TEST_ORACLE=0 $(BIN)/python -m pytest tests/c/emulated.py $(ARGS)

# make bench ARGS="transpose --threads 1"
bench: $(VENV)/built peers
	$(BIN)/python benchmarks/run.py $(ARGS)
	$(BIN)/python benchmarks/footprint.py
	$(BIN)/python benchmarks/programs.py
	$(BIN)/python benchmarks/converted.py
	$(BIN)/python benchmarks/extension.py
	$(BIN)/python benchmarks/legacy.py

# These two need a GPU, and fail without one.
test-cuda: $(CUDA_READY)
	$(CUDA_PYTHON) tools/run_gpu_tests.py $(ARGS)

bench-cuda: $(CUDA_READY)
	$(CUDA_PYTHON) benchmarks/gpu.py $(ARGS)

# All that those two need on a machine with no network: make cuda-bundle PYTHON=python3.12
cuda-bundle:
	rm -rf dist/cuda
	$(OWN_PYTHON) -m pip wheel --quiet --no-deps --wheel-dir dist/cuda .
	tar -c --exclude=__pycache__ Makefile pyproject.toml benchmarks docs tests tools | tar -xC dist/cuda

# PyTorch, for the benchmark and for the tests that compare against it. PyPI's brings gigabytes of
# CUDA, which PIP_EXTRA_INDEX_URL=https://download.pytorch.org/whl/cpu avoids.
peers: $(VENV)/peers

# NVIDIA's headers and libraries, for the CUDA checks that need no GPU.
nvidia: $(VENV)/nvidia

lint: $(VENV)/built $(VENV)/lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/cython-lint $(CYTHON_FILES)
	$(BIN)/clang-format --dry-run --Werror $(C_FILES)
	$(BIN)/mypy
	$(BIN)/python tools/gen_stubs.py --check
	$(BIN)/python tools/gen_reference.py --check

generate: $(VENV)/built $(VENV)/lint
	$(BIN)/python tools/gen_stubs.py
	$(BIN)/python tools/gen_reference.py

clean:
	rm -rf $(VENV) build dist pyth/lib pyth/include pyth/*.pxd pyth/th/*.pxd *.egg-info
	find pyth -name '*.so' -delete

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

# The compat mode puts the checkout on sys.path, which is where Cython looks for .pxd files.
INSTALL = $(BIN)/pip install --quiet --no-compile --config-settings editable_mode=compat --editable

$(VENV)/built: $(BIN)/pip $(SOURCES)
	$(INSTALL) '.[test]'
	touch $@

$(ARM_OPENBLAS): $(BIN)/pip pyproject.toml
	$(BIN)/pip install --quiet --no-compile --upgrade --target $@ --platform manylinux_2_28_aarch64 \
	    --only-binary=:all: $$(grep -o 'scipy-openblas32==[0-9.]*' pyproject.toml)
	touch $@

build/wheel:
	rm -rf $@
	$(OWN_PYTHON) -m pip install --quiet --no-index --no-deps --target $@ "$(WHEEL)"

$(VENV)/cuda: $(VENV)/built $(VENV)/peers
	$(INSTALL) '.[cuda]'
	touch $@

$(VENV)/peers $(VENV)/lint $(VENV)/nvidia: $(VENV)/%: $(BIN)/pip tools/requirements-%.txt
	$(BIN)/pip install --quiet --no-compile --requirement tools/requirements-$*.txt
	touch $@
