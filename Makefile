# The short way to build, run and test Lockstep. docs/building.md has the rest.

# Debian packages.
BUILD_PACKAGES = g++ cmake ninja-build libfmt-dev libcli11-dev libxxhash-dev libboost-context-dev libopenblas0
TEST_PACKAGES = libgtest-dev libmpfr-dev git
BENCH_PACKAGES = ocl-icd-opencl-dev pocl-opencl-icd
LINT_PACKAGES = clang-format-19 clang-tidy-19 python3-venv git
PYTHON_TOOLS = ruff==0.17.8 mypy==2.5.0 mpmath==1.3.0

JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=

SOURCES = $(shell git ls-files --cached --others --exclude-standard '*.cpp' '*.hpp' '*.cu' '*.cuh')
SCRIPTS = $(shell git ls-files --cached --others --exclude-standard '*.py')
VENV = build-lint/venv

# $(call configure,FLAGS,PACKAGES) installs packages only if CMake cannot do without them. A new build folder starts
# without tests and benchmarks, so that `make run` needs none of their packages.
cmake = cmake --preset release \
  $(if $(wildcard build/build.ninja),,-DLOCKSTEP_BUILD_TESTS=OFF -DLOCKSTEP_BUILD_BENCH=OFF) $(1) $(CMAKE_FLAGS)
configure = @mkdir -p build; \
  if $(call cmake,$(1)) >build/configure.log 2>&1; then sed -n '/^-- Lockstep/,/^--   tests/p' build/configure.log; \
  else cmake/install-packages $(BUILD_PACKAGES) $(2) && $(call cmake,$(1)); fi
build = cmake --build build -j $(JOBS)

.PHONY: all run test test-gpu bench lint format clean
.NOTPARALLEL:

all:
	$(call configure)
	$(build) --target lockstep_command

run:
	$(call configure)
	$(build) --target boris
	build/bin/boris

test:
	$(call configure,-DLOCKSTEP_BUILD_TESTS=ON,$(TEST_PACKAGES))
	$(build)
	ctest --preset release -j $(JOBS)

# The same tests, but one that finds no GPU fails.
test-gpu: export LOCKSTEP_TEST_REQUIRE_GPU = 1
test-gpu: test

bench:
	$(call configure,-DLOCKSTEP_BUILD_BENCH=ON,$(BENCH_PACKAGES))
	$(build) --target run_benchmarks

lint: $(VENV)/installed
	@cmake/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES) $(BENCH_PACKAGES) $(LINT_PACKAGES)
	clang-format-19 --dry-run --Werror $(SOURCES)
	$(VENV)/bin/ruff format --check $(SCRIPTS)
	$(VENV)/bin/ruff check $(SCRIPTS)
	$(VENV)/bin/mypy --strict $(SCRIPTS)
	cmake --preset lint $(CMAKE_FLAGS)
	run-clang-tidy-19 -p build-lint -j $(JOBS) -quiet '^(?!.*/build-lint/)'

format: $(VENV)/installed
	clang-format-19 -i $(SOURCES)
	$(VENV)/bin/ruff format $(SCRIPTS)

$(VENV)/installed: Makefile
	@cmake/install-packages $(LINT_PACKAGES)
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet $(PYTHON_TOOLS)
	touch $@

clean:
	rm -rf build build-debug build-asan build-tsan build-lint
