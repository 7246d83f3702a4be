# Each target does all its own set-up, into .venv and .ws. See docs/install.md.
BIN := .venv/bin
# Fetched before the tests lose the network.
TEST_PRESETS := default detr
DEMO_OUT ?= demo_out/$(shell date +%Y%m%d-%H%M%S)

.PHONY: demo test test-tool test-node accept lint ros weights

demo: ros
	$(BIN)/ovood fetch
	@$$(scripts/isolated true 2>/dev/null && echo scripts/isolated) \
		$(BIN)/python -m bag_tools.demo --out "$(DEMO_OUT)" $(if $(DATA),--data "$(DATA)")

test: ros weights
ifdef ARGS
	scripts/isolated pytest $(ARGS)
else
	OMP_NUM_THREADS=1 $(MAKE) --jobs=2 --keep-going --output-sync test-tool test-node
endif
	$(MAKE) lint

# The two halves of the tests run side by side, each on one core and on a network of its own.
test-tool:
	scripts/isolated pytest -q test/bag_tools

test-node:
	scripts/isolated pytest -q --ignore test/bag_tools

accept: .venv/.dev ros weights
	scripts/isolated pytest -m accept $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
ifndef ROS_DISTRO # The annotations are written for NumPy 2, and a distro has NumPy 1.
	$(BIN)/mypy
endif

ros: .venv/.installed
	scripts/setup workspace

weights: .venv/.dev
	$(BIN)/ovood fetch $(addprefix --preset ,$(TEST_PRESETS))

.venv/.installed: pyproject.toml setup.py requirements-ros.txt
	scripts/setup system
	scripts/setup venv
	touch $@

.venv/.dev: .venv/.installed
	scripts/setup dev
	touch $@
