.DEFAULT_GOAL := help
.PHONY: help demo test test-full lint bench constraints up load unload hospital-load run study down erase
.PHONY: request invite join revoke

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-14s %s\n", $$1, $$2}' Makefile

demo: $(VENV)/.installed ## Train five hospitals on generated ECG and study the gain, without Docker
	@$(BIN)/fedward demo

test: $(VENV)/.installed-dev ## Run the quick tests [TESTS=FOLDER]; FEDWARD_TEST_ALL=1 adds the slow ones
	$(BIN)/python -m pytest $(TESTS)

test-full: $(VENV)/.installed-dev ## Run every test, with result goals and the heaviest variants [TESTS=FOLDER]
	FEDWARD_TEST_ALL=1 $(BIN)/python -m pytest --full $(TESTS)

lint: $(VENV)/.installed-dev ## Check style, types and imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.installed-dev ## Run the benchmarks
	$(BIN)/python -m benchmarks

# Torch's GPU libraries are left out, since they differ with the torch backend.
constraints: $(BIN)/uv ## Move constraints.txt to the newest versions that fit
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--group dev pyproject.toml > $(VENV)/resolved.txt
	{ echo '# The versions that Fedward is tested with. `make constraints` writes this file.'; \
		grep -vE '^(nvidia-|cuda-|triton)' $(VENV)/resolved.txt; } > constraints.txt

up: ## Start the federation in Docker [HOSPITALS=5 PORT=8000 REFERENCE=1 RUNTIME=warm GPU=0]
load: ## Split a data set over the hospitals: SPEC=FILE
unload: ## Remove a simulated data set: DATASET=NAME
hospital-load: ## Give one hospital its own data: HOSPITAL=NAME SPEC=FILE
run: ## Start a run and follow it: SPEC=FILE
study: ## Run a study and write its report to reports/: SPEC=FILE
down: ## Stop the containers, and keep their data
erase: ## Stop the containers, and delete their data, runs and secrets
request: ## At a hospital on another machine, ask to join: HOSPITAL=NAME
invite: ## Admit the hospital that made a request: REQUEST=FILE
join: ## At that hospital, start: INVITATION=FILE AGGREGATOR=HOST:PORT
revoke: ## Shut a hospital out: HOSPITAL=NAME
up load unload hospital-load run study down erase request invite join revoke:
	@docker/stack.sh $@

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
		echo "Fedward needs Python 3.11 or newer. Name one with: make PYTHON=python3.12 ..." >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv

# With COMPILE empty, Python compiles each module when it is first imported, and most never are.
COMPILE ?= --compile-bytecode
INSTALL = $(BIN)/uv pip install --python $(BIN)/python $(COMPILE) --constraint constraints.txt \
	$(if $(TORCH_BACKEND),--torch-backend=$(TORCH_BACKEND)) --editable .

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL)
	@touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --group dev
	@touch $@ $(VENV)/.installed
