# The short way to build, run and test Lockstep. docs/building.md has the rest.

# Debian packages.
BUILD_PACKAGES = g++ cmake ninja-build libfmt-dev libcli11-dev libxxhash-dev libboost-context-dev libopenblas0 \
  libpng-dev libzip-dev libzstd-dev liblz4-dev libhwy-dev nlohmann-json3-dev
TEST_PACKAGES = pocl-opencl-icd libgtest-dev libmpfr-dev git libopenmpi-dev
BENCH_PACKAGES = ocl-icd-opencl-dev pocl-opencl-icd
# Tests of code for other processors are skipped without these.
CROSS_PACKAGES = g++-aarch64-linux-gnu qemu-user clang-22 clang-tools-22 lld-22 libamdhip64-dev
LINT_PACKAGES = clang-format-19 clang-tidy-22 git
PYTHON_PACKAGES = python3-dev python3-venv
DEB_PACKAGES = dpkg-dev file

# From PyPI, into an environment of our own. With PYTHON=python3, that one is used as it is instead.
PIP_build = nanobind==3.1.0 'numpy>=2.1'
PIP_test = pytest pytest-xdist hypothesis scipy mpi4py matplotlib astropy pint pandas Pillow
PIP_bench = numba jax
PIP_lint = ruff==0.17.8 mypy==2.5.0 mpmath==1.3.0
PIP_wheel = scikit-build-core auditwheel patchelf
VENV = build/venv
PYTHON ?= $(CURDIR)/$(VENV)/bin/python
pip = $(if $(filter file,$(origin PYTHON)),$(addprefix $(VENV)/has-,build $(1)))
WITH_PYTHON = -DPython_EXECUTABLE=$(shell command -v $(PYTHON))
python = PYTHONPATH=$(CURDIR)/build/python $(PYTHON)
pytest = OPENBLAS_NUM_THREADS=1 $(python) -m pytest -q -n $(JOBS)

JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=

SOURCES = $(shell git ls-files --cached --others --exclude-standard '*.cpp' '*.hpp' '*.h' '*.cu' '*.cuh')
SCRIPTS = $(shell git ls-files --cached --others --exclude-standard '*.py')

# $(call configure,FLAGS,PACKAGES) installs packages only if CMake cannot do without them. A new build folder starts
# without tests and benchmarks, so that `make run` needs none of their packages.
cmake = cmake --preset release \
  $(if $(wildcard build/build.ninja),,-DLOCKSTEP_BUILD_TESTS=OFF -DLOCKSTEP_BUILD_BENCH=OFF) $(1) $(CMAKE_FLAGS)
configure = @mkdir -p build; \
  if $(call cmake,$(1)) >build/configure.log 2>&1; then sed -n '/^-- Lockstep/,/^--   tests/p' build/configure.log; \
  else cmake/install-packages $(BUILD_PACKAGES) $(2) && $(call cmake,$(1)); fi
build = cmake --build build -j $(JOBS)

.PHONY: all python run build-tests test test-long cross-packages test-gpu test-python test-sanitizers wheel test-wheel \
  package bench lint format reference clean
.NOTPARALLEL:

all:
	$(call configure)
	$(build) --target lockstep_command
	@$(MAKE) --no-print-directory python || { echo "The C++ library and the command are built; the Python package is not." >&2; exit 1; }

python: $(call pip)
	$(call configure,$(WITH_PYTHON))
	$(build) --target lockstep_python

run:
	$(call configure)
	$(build) --target boris
	build/bin/boris

build-tests: $(call pip,test)
	$(call configure,-DLOCKSTEP_BUILD_TESTS=ON $(WITH_PYTHON),$(TEST_PACKAGES))
	$(build)

# The quick suite.
test: build-tests
	ctest --preset quick -j $(JOBS)
	@$(MAKE) --no-print-directory test-python

# What the quick suite leaves out: the packages, the wheel, and longer runs of the random tests.
test-long: build-tests test-wheel
	ctest --preset long -j $(JOBS)
	$(pytest) -m hypothesis --hypothesis-profile long

cross-packages:
	@cmake/install-packages $(CROSS_PACKAGES)

test-python: python $(call pip,test)
	$(build) --target lockstep_command
	$(pytest)
	$(python) tools/count_cupy_names.py

# A self-contained wheel in build/wheel. It names the compiler that CMake would choose, and not
# Python's, so that with ccache it compiles little anew.
wheel: $(call pip,wheel)
	@cmake/install-packages $(BUILD_PACKAGES)
	rm -rf build/wheel build/plain-wheel
	CXX="$${CXX:-c++}" CMAKE_ARGS="$(CMAKE_FLAGS)" CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) \
	  $(PYTHON) -m pip wheel --quiet --no-build-isolation --no-deps --config-settings build-dir=build-wheel \
	  --wheel-dir build/plain-wheel .
	PATH="$(dir $(PYTHON)):$$PATH" $(PYTHON) -m auditwheel repair --wheel-dir build/wheel build/plain-wheel/*.whl

test-wheel: wheel
	tests/python/try_wheel.sh $(PYTHON) build/wheel/*.whl

# A .deb and an archive in build/package, of the library, its headers and the command.
package:
	@cmake/install-packages $(DEB_PACKAGES)
	$(call configure)
	$(build) --target lockstep_command
	cpack --config build/CPackConfig.cmake

# The quick suite, but a test that finds no GPU fails.
test-gpu: export LOCKSTEP_TEST_REQUIRE_GPU = 1
test-gpu: test

# The C++ tests under AddressSanitizer and UBSan, and those with threads under ThreadSanitizer.
test-sanitizers:
	@cmake/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)
	for preset in asan tsan; do \
	  cmake --preset $$preset $(CMAKE_FLAGS) && cmake --build --preset $$preset -j $(JOBS) && \
	  ctest --preset $$preset -j $(JOBS) || exit; done

bench: python $(call pip,test bench)
	$(call configure,-DLOCKSTEP_BUILD_BENCH=ON,$(BENCH_PACKAGES))
	$(build) --target simulations run_benchmarks
	$(python) bench/workloads/run.py
	for each in $(filter-out %/timing.py %/calls.py,$(wildcard bench/python/*.py)); do $(python) $$each || exit; done

# mypy reads the built package, since the stubs of its extension module are generated.
lint: python $(call pip,lint)
	@cmake/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES) $(BENCH_PACKAGES) $(LINT_PACKAGES)
	clang-format-19 --dry-run --Werror $(SOURCES)
	$(PYTHON) -m ruff format --check $(SCRIPTS)
	$(PYTHON) -m ruff check $(SCRIPTS)
	$(PYTHON) -m mypy --strict python/*.py tools/*.py
	cd build/python && $(PYTHON) -m mypy --strict -p lockstep
	cmake --preset lint $(WITH_PYTHON) $(CMAKE_FLAGS)
	run-clang-tidy-22 -p build-lint -j $(JOBS) -quiet '^(?!.*/(build-lint|site-packages)/)'

format: $(call pip,lint)
	@cmake/install-packages $(LINT_PACKAGES)
	clang-format-19 -i $(SOURCES)
	$(PYTHON) -m ruff format $(SCRIPTS)

reference: all
	$(python) tools/reference.py build/bin/lockstep > build/reference.md
	mv build/reference.md docs/reference.md

$(VENV)/has-%: Makefile
	@cmake/install-packages $(PYTHON_PACKAGES)
	@test -x $(VENV)/bin/pip || python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check $(PIP_$*)
	touch $@

clean:
	rm -rf build build-debug build-asan build-tsan build-lint build-wheel
