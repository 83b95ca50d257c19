PYTHON ?= python3
PIP_FLAGS ?=
BIN := .venv/bin

.PHONY: install demo test test-newest lint docs bench-install

install: .venv/.installed

.venv/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "lfc-jax needs Python 3.11 or newer: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet $(PIP_FLAGS) --editable '.[dev]'
	$(BIN)/python -m compileall -q lfc_jax
	@touch $@

demo: install
	$(BIN)/lfc demo

test: install
	$(BIN)/python -m pytest -n 2 --dist worksteal

# The newest jax and flax need Python 3.12 or newer: make test-newest PYTHON=python3.13
CORE := tests/em tests/backbones tests/storage tests/stored tests/test_package.py \
	--ignore tests/stored/test_manuals.py --ignore tests/storage/test_checkpoints.py \
	tests/annotators/test_candidate.py tests/annotators/test_tied.py \
	tests/training/test_compiling.py \
	tests/devices/test_export.py tests/api/test_sweep.py::test_a_member_equals_the_lone_run \
	tests/api/test_sweep.py::test_a_grid_of_any_numbers_is_traced_once_and_resumes

test-newest:
	$(PYTHON) -m venv build/newest
	build/newest/bin/python -m pip install --quiet --no-compile --upgrade jax flax pytest-xdist --editable .
	build/newest/bin/python -m pytest -n 2 -o cache_dir=build/newest/pytest $(CORE)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: install
	$(BIN)/mkdocs build

bench-install: install
	$(BIN)/python -m pip install --quiet --editable '.[bench,experiments]'
