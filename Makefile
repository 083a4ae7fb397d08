PYTHON ?= $(shell command -v python3.11 || command -v python3)
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test test-all test-fast test-acp test-model test-projects lint lint-python lint-js check-install soak soak-batch soak-backlog benchmark benchmark-batch benchmark-backlog programs

demo: $(VENV)/.product
	@$(BIN)/dsh-subagents demo

# Three at a time keep two cores busy, since a test often waits.
test: programs $(VENV)/.dev node_modules/.dev
	$(BIN)/pytest -n 3 --dist loadfile --share=$(shell git rev-list --count HEAD 2>/dev/null || echo 0) $(ARGS)

test-all: programs $(VENV)/.dev node_modules/.dev
	$(BIN)/pytest -n 3 --dist loadfile $(ARGS)

# Needs no agent, browser or other program.
test-fast: $(VENV)/.dev
	$(BIN)/pytest -m "not slow" $(ARGS)

# The real Gemini CLI, and the release of Qwen Code that advertises a method it lacks. `make test` has a stub of both.
test-acp: programs $(VENV)/.dev
	@.ci/need npm:npm
	npm install --prefix .acp-agents --no-audit --no-fund --no-save --no-package-lock --ignore-scripts \
		@google/gemini-cli@0.72.0 @qwen-code/qwen-code@0.15.10
	$(BIN)/pytest tests/backends/real_agents.py $(ARGS)

# The README's lines for a local model, on a real llama.cpp server and a real small model.
test-model: $(VENV)/.dev
	$(BIN)/pytest tests/local_model/real_model.py $(ARGS)

# Real projects from the package registries, with their own tests, in private checkouts.
test-projects: programs $(VENV)/.dev
	@.ci/need npm:npm
	$(BIN)/pytest tests/checkouts/real_projects.py $(ARGS)

lint: lint-python lint-js

lint-python: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

lint-js: node_modules/.dev
	npm run --silent lint

check-install: $(VENV)/.dev
	.ci/check-install $(BIN)/python

soak: $(VENV)/.dev
	$(BIN)/python -m tests.soak $(ARGS)

soak-batch: $(VENV)/.dev
	$(BIN)/python -m tests.api.killed_batch $(ARGS)

soak-backlog: $(VENV)/.dev
	$(BIN)/python -m tests.backlog.killed_backlog $(ARGS)

benchmark-backlog: $(VENV)/.dev
	$(BIN)/python -m benchmarks.backlog $(ARGS)

benchmark-batch: $(VENV)/.dev
	$(BIN)/python -m benchmarks.batches $(ARGS)

benchmark: $(VENV)/.dev
	$(BIN)/python -m benchmarks.compare $(ARGS)
	$(if $(ARGS),,$(BIN)/python -m benchmarks.tokens)
	$(if $(ARGS),,$(BIN)/python -m benchmarks.records)
	$(if $(ARGS),,$(BIN)/python -m benchmarks.checkouts)
	$(if $(ARGS),,$(BIN)/python -m benchmarks.dependencies)
	$(if $(ARGS),,$(BIN)/python -m benchmarks.panel)
	$(if $(ARGS),,$(BIN)/python -m benchmarks.review)
	$(if $(ARGS),,$(BIN)/python -m benchmarks.settings)
	$(if $(ARGS),,$(BIN)/python -m benchmarks.sandboxes)

programs:
	@.ci/need $(if $(shell command -v chromium-browser || command -v google-chrome),,chromium:chromium) bwrap:bubblewrap socat:socat git-lfs:git-lfs git-crypt:git-crypt zsh:zsh

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=/path/to/it")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into $(VENV). DSH alone is about 300 MB."
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into $(VENV). DSH, Claude Code and Codex are about 1.1 GB."
	$(INSTALL) pip
	$(INSTALL) --editable ".[acp,claude-code,codex,dsh-sdk]" --group dev
	@touch $@ $(VENV)/.product

node_modules/.dev: package.json
	@.ci/need npm:npm
	npm install --no-audit --no-fund
	@touch $@
