# Everything runs in .venv, with the versions in constraints.txt.
PYTHON ?= python3
VENV ?= .venv
PIP = $(VENV)/bin/pip install --constraint constraints.txt
# The tests' models are tiny, so one thread for each of several processes is fastest.
PYTEST = OMP_NUM_THREADS=1 $(VENV)/bin/pytest

.PHONY: install demo test test-cuda matrix lint options benchmark

install: $(VENV)/.installed

# fairseq compiles against the torch that is there, rather than downloading a second one. Its
# source archive lacks the CUDA files, so CUDA_HOME must be unset.
$(VENV)/.installed: setup.py constraints.txt
	@$(PYTHON) -c "import sys; sys.version_info >= (3, 11) or sys.exit( \
	'make needs Python 3.11 or later: add PYTHON=python3.11, or see docs/installation.md')"
	$(PYTHON) -m venv $(VENV)
	$(PIP) --upgrade pip setuptools wheel
	$(PIP) torch numpy Cython
	env -u CUDA_HOME $(PIP) --no-build-isolation --editable ".[align]"
	$(VENV)/bin/python -c "import pathlib, sysconfig; \
	link = pathlib.Path(sysconfig.get_path('purelib'), 'fairseq_caar'); \
	link.unlink(missing_ok=True); link.symlink_to(pathlib.Path('fairseq_caar').resolve())"
	touch $@

$(VENV)/.dev: $(VENV)/.installed
	$(PIP) --no-build-isolation --editable ".[dev]"
	touch $@

demo: install
	$(VENV)/bin/caar demo

test: $(VENV)/.dev
	$(PYTEST) --numprocesses auto --dist loadfile

test-cuda: $(VENV)/.dev
	$(VENV)/bin/python -c "import torch; assert torch.cuda.is_available(), 'there is no GPU here'"
	$(PYTEST) -m cuda

matrix:
	scripts/matrix.sh

options: install
	$(VENV)/bin/python scripts/options.py

lint: $(VENV)/.dev
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

# make benchmark DATA=folder [FLAGS=...], with a folder from `caar prepare --align`
benchmark: install
	$(PIP) --no-build-isolation --editable ".[benchmark]"
	$(VENV)/bin/python benchmarks/speed.py $(DATA) --out runs/benchmarks $(FLAGS)
