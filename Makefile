PYTHON ?= python3
BIN := .venv/bin
OLDEST := .venv/oldest
SIDE_BY_SIDE := --numprocesses auto --maxprocesses 4 --dist loadfile
OLDEST_TESTS ?= $(SIDE_BY_SIDE) --ignore tests/browser --ignore tests/gpu
# In the environment, a folder's name needs no quoting.
override DATA := $(value DATA)
export DATA

.PHONY: demo test test-oldest lint setup database

demo: setup
	@$(BIN)/sample-complexity demo $${DATA:+-- "$$DATA"}

# The tests start a MongoDB of their own, so they need the program even where a server is set.
# Most run side by side, where a spinning thread would starve the next process. The browser's have
# time limits, so they run alone.
test test-oldest: export FIFTYONE_DATABASE_URI =
test test-oldest: export OMP_WAIT_POLICY = PASSIVE
test: database
	@command -v chromium chromium-browser google-chrome >/dev/null \
		|| $(BIN)/playwright install chromium \
		|| echo "No Chromium was found or downloaded, so the browser tests cannot run."
	$(BIN)/pytest $(SIDE_BY_SIDE) --ignore tests/browser
	$(BIN)/pytest tests/browser

# Each library that a user installs at the oldest version allowed, and the test tools at their newest.
test-oldest: database
	$(PYTHON) -m venv --clear $(OLDEST)
	$(OLDEST)/bin/python -m pip install --quiet uv
	$(OLDEST)/bin/uv pip compile --quiet --python $(OLDEST) --resolution lowest-direct \
		--extra dask --extra fiftyone --output-file $(OLDEST)/versions.txt pyproject.toml >/dev/null
	$(OLDEST)/bin/uv pip install --quiet --python $(OLDEST) \
		--constraints $(OLDEST)/versions.txt --editable ".[dev]"
	PATH="$$PATH:$$($(BIN)/python -c 'import fiftyone.constants as c; print(c.FIFTYONE_DB_BIN_DIR)')" \
		NUMBA_CACHE_DIR="$(CURDIR)/$(OLDEST)/numba" $(OLDEST)/bin/pytest $(OLDEST_TESTS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

setup: database
	@$(BIN)/sample-complexity install

.venv/installed: pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	@touch $@

# FiftyOne's own MongoDB, or the one on PATH, or conda-forge's; or else the command's advice.
database: .venv/installed
	@export PATH="$$PATH:$(CURDIR)/.venv/mongodb/bin"; \
	$(BIN)/sample-complexity install --database-only 2>/dev/null || { \
		for tool in micromamba mamba conda; do \
			command -v $$tool >/dev/null || continue; \
			echo "Installing MongoDB from conda-forge"; \
			$$tool create --quiet --yes --prefix "$(CURDIR)/.venv/mongodb" \
				--override-channels --channel conda-forge mongodb && break; \
		done; \
		$(BIN)/sample-complexity install --database-only; }
