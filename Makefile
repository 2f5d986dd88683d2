PYTHON ?= python3
SAM ?= sam
BIN := .venv/bin
READY := .venv/.ready
JS_READY := .tools/console/.ready
# .ci/install-tools puts a Node there, for a machine that has none.
WITH_NODE := PATH="$$PATH:$(CURDIR)/.tools/node/bin"

export AWS_EC2_METADATA_DISABLED := true
export SAM_CLI_TELEMETRY := 0

.PHONY: help dev test test-slow compat bench chaos lint lint-js messages schema format build invoke

help: ## List these targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed -E 's/:.*## /\t/'

dev: $(READY) ## Run the local stack; pass options as ARGS="--port 9000"
	$(BIN)/countersign dev $(if $(CONTAINER_ADDRESS),--container-address $(CONTAINER_ADDRESS)) $(ARGS)

test: $(READY) ## Run the quick tests on a throwaway PostgreSQL
	$(BIN)/pytest -q -n auto --maxprocesses 4 -m "not slow" $(ARGS)

test-slow: $(READY) $(JS_READY) ## Run the rest: browsers, long properties and whole processes; needs npm
	$(BIN)/pytest -q -n auto --maxprocesses 4 -m slow $(ARGS)

compat: $(READY) ## Hold this code against every release; see docs/how-to/develop.md
	$(BIN)/pytest -q --timeout 900 .ci/releases $(ARGS)

bench: $(READY) ## Measure each piece of work beside its peer; see docs/reference/benchmarks.md
	$(BIN)/pip install -q -r benchmarks/requirements.txt
	$(BIN)/python -m benchmarks $(ARGS)

chaos: $(READY) ## Approve 1,000 writes while everything fails; see docs/reference/chaos.md
	$(BIN)/python -m tests.chaos $(ARGS)

lint: $(READY) ## Check style, types and layering
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-js: $(READY) $(JS_READY) ## Check the console's newer files with Biome and tsc; needs Node
	$(WITH_NODE) $(BIN)/python .ci/console/lint.py $(ARGS)

messages: $(READY) ## Add new messages to each translation, and drop those that are gone
	$(BIN)/python -m scripts.messages $(ARGS)

schema: $(READY) ## Rewrite db/schema.sql from the migrations
	$(BIN)/python -m scripts.schema

format: $(READY) ## Fix what ruff can fix
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

build: ## Build the functions and their layer with the SAM CLI
	$(SAM) build

invoke: $(READY) ## Send EVENT=chat, or another of events/, to a built function; see docs/how-to/invoke-locally.md
	@$(BIN)/python -m countersign.local.invoke --sam "$(SAM)" $(EVENT) $(value ARGS)

$(READY): pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -r requirements-dev.txt
	$(BIN)/pip install -q --no-deps -e .
	@touch $@

.tools/%/.ready: .ci/%/package.json
	mkdir -p $(@D)
	cp $< $(@D)
	$(WITH_NODE) npm install --prefix $(@D) --include=dev --no-package-lock --ignore-scripts --no-audit --no-fund
	@touch $@
