# Each target sets up what it needs in .venv. Only Python and a C++20 compiler with OpenMP must be installed.
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)
INSTALL := $(BIN)/pip install --quiet --no-build-isolation
CPP_FILES = $(shell find bench cpp tests/cpp -name '*.cpp' -o -name '*.h')
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

.PHONY: demo docs test test-install test-oldest test-convert lint format sanitize bench windows-wheel windows linux linux-arm macos native clean

# An older Python would leave a .venv that nothing can be installed in.
$(BIN)/ninja:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Boscage needs Python 3.11 or newer. Name one: make PYTHON=python3.13 ...")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet scikit-build-core pybind11 cmake ninja

$(BIN)/ruff: | $(BIN)/ninja
	$(BIN)/pip install --quiet ruff mypy 'clang-format==23.*' 'clang-tidy==23.*'

demo: $(BIN)/ninja
	$(INSTALL) -Cbuild-dir=build/release .
	$(BIN)/python examples/demo.py

docs: $(BIN)/ninja
	$(INSTALL) -Cbuild-dir=build/release '.[docs]'
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning docs build/docs
	@echo "Open build/docs/index.html"

test-install: $(BIN)/ninja
	$(INSTALL) -Cbuild-dir=build/release -Ccmake.define.BUILD_TESTING=ON '.[test]'

test: test-install
	$(BIN)/ctest --test-dir build/release --output-on-failure --parallel $(JOBS)
	OMP_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses $(JOBS) --maxprocesses 4 --dist loadfile

# The oldest scikit-learn that pyproject.toml allows. It has no wheels for Python 3.14 or newer.
test-oldest: test-install
	$(BIN)/pip install --quiet --no-deps --upgrade --only-binary :all: --target build/oldest 'scikit-learn==1.6.*'
	PYTHONPATH=build/oldest $(BIN)/pytest --quiet tests/python/test_ecosystem.py tests/python/test_sklearn.py -k 'not auto and not onnx'

# The newest XGBoost needs a newer Python than Boscage does: make test-convert PYTHON=python3.13
test-convert:
	$(PYTHON) -m venv --clear build/convert
	build/convert/bin/pip install --quiet . xgboost-cpu lightgbm pandas polars pyarrow pytest pytest-timeout
	build/convert/bin/pytest --quiet tests/python/interop/test_convert*.py

# mypy reads the installed packages. clang-tidy reads the build's compile commands, and borrows the compiler's omp.h.
lint: $(BIN)/ruff test-install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/clang-format --dry-run --Werror $(CPP_FILES)
	printf '%s\n' $(filter %.cpp,$(CPP_FILES)) | xargs -P $(JOBS) -n 4 $(BIN)/clang-tidy --quiet -p build/release \
	    --extra-arg=-idirafter$$($(CXX) -print-file-name=include)

format: $(BIN)/ruff
	$(BIN)/ruff format
	$(BIN)/clang-format -i $(CPP_FILES)

# The C++ tests, and the Python tests that feed the loader damaged files, under ASan and UBSan (GCC, Linux).
sanitize: $(BIN)/ninja
	$(BIN)/pip install --quiet numpy scipy scikit-learn narwhals tqdm pytest pytest-timeout pandas polars pyarrow
	$(INSTALL) --no-deps --upgrade --target build/sanitized -Cbuild-dir=build/sanitize \
	    -Ccmake.define.BUILD_TESTING=ON -Ccmake.define.BOSCAGE_SANITIZE=ON .
	$(BIN)/ctest --test-dir build/sanitize --output-on-failure --parallel $(JOBS)
	PYTHONPATH=build/sanitized ASAN_OPTIONS=detect_leaks=0 \
	    LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
	    $(BIN)/pytest --quiet tests/python/model/test_model_file.py tests/python/tables/test_tables_models.py

# A peer that does not install is skipped, and the benchmark says so.
BENCH ?= speed
bench: $(BIN)/ninja
	$(INSTALL) -Cbuild-dir=build/release '.[dask,onnx]' polars
	-xargs -n 1 $(BIN)/pip install --quiet < bench/requirements.txt
	$(BIN)/python -m bench.$(BENCH) $(ARGS)

# Wheels for other systems, built and tested on Debian for x86-64. See docs/installing.md.
$(BIN)/delvewheel: | $(BIN)/ninja
	$(BIN)/pip install --quiet uv auditwheel patchelf delvewheel

windows-wheel: $(BIN)/delvewheel
	platforms/windows-wheel.sh

windows: windows-wheel native
	platforms/windows.sh

linux: native $(BIN)/delvewheel
	platforms/linux.sh x86_64

linux-arm: native $(BIN)/delvewheel
	platforms/linux.sh aarch64

macos: $(BIN)/ninja
	platforms/macos.sh

# What the other systems' results are compared with.
native: $(BIN)/ninja
	$(INSTALL) -Cbuild-dir=build/release . pandas

clean:
	rm -rf build $(VENV)
