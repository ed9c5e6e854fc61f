# Each target installs what it lacks, and builds into build/.

SHELL := bash
.DELETE_ON_ERROR:
.PHONY: build demo check test test-torch test-torch-versions test-wheel test-arm wheel fuzz lint format docs site bench bench-ranks gpu-bundle gpu-check clean

IN_ENV := source build/env.sh &&
SOURCE_FOLDERS := api cmake codegen dialect driver examples io passes runtime test tools
C_FILES = $(shell find $(SOURCE_FOLDERS) -name '*.c' -o -name '*.cpp' -o -name '*.h' -o -name '*.hpp' -o -name '*.cuh')

build: build/build.ninja
	$(IN_ENV) cmake --build --preset release

build/env.sh: tools/setup.sh tools/install_conda_toolchain.py requirements-dev.txt
	tools/setup.sh

build/build.ninja: build/env.sh CMakePresets.json
	$(IN_ENV) cmake --preset release --log-level=WARNING
	@touch $@

demo: build
	$(IN_ENV) build/bin/sphere-run examples/geoid.mlir --input "geoid=$$SPHERE_GEOID" \
	  --output-dir build/demo --plot build/demo/geoid.png --units filtered=m
	@echo; echo "The same graph on a 2 x 2 mesh, and its difference from that result:"
	$(IN_ENV) tools/mpirun-here.sh -n 4 build/bin/sphere-run examples/geoid.mlir \
	  --mesh polar=2,azimuth=2 --input "geoid=$$SPHERE_GEOID" --output-dir build/demo/2x2
	$(IN_ENV) build/bin/sphere-run examples/difference.mlir \
	  --input a=build/demo/filtered.npy --input b=build/demo/2x2/filtered.npy

# All of lit and of the C++ tests, and the first case of each Python test that is not marked slow.
check: build build/peers/torch-installed
	$(IN_ENV) PYTEST_ADDOPTS=--quick ctest --preset release --parallel 2 --exclude-regex versions

test: build
	$(IN_ENV) ctest --preset release --parallel 2 --verbose

wheel:
	tools/build_wheel.sh

test-wheel: wheel build/env.sh
	$(IN_ENV) pytest -q test/wheel

# Only the runtime is built for Arm. This machine's libsphere compiles the programs.
test-arm: build
	tools/setup.sh arm
	$(IN_ENV) cmake --preset arm --log-level=WARNING && cmake --build --preset arm
	$(IN_ENV) PYTHONPATH=test/python pytest -q -p conftest test/arm

# A seed gives two or three graphs.
fuzz: build
	$(IN_ENV) SPHERE_FUZZ_SECONDS=$${SPHERE_FUZZ_SECONDS:-600} pytest -qs test/python/test_fuzz.py
	$(IN_ENV) SPHERE_RANDOM_GRAPHS=$${SPHERE_RANDOM_GRAPHS:-1000} pytest -q test/python/test_random_graphs.py

lint: build
	@$(IN_ENV) clang-format --dry-run --Werror $(C_FILES)
	@! grep -nw typedef $(filter-out %.c api/include/%.h,$(C_FILES))
	@$(IN_ENV) python tools/check_layers.py $(C_FILES)
	$(IN_ENV) ruff check && ruff format --check && mypy
	@$(IN_ENV) python tools/tidy.py $(filter %.c %.cpp,$(C_FILES))

format: build/env.sh
	@$(IN_ENV) clang-format -i $(C_FILES) && ruff check --select I --fix && ruff format

docs: build
	cp build/docs/ops.md build/docs/passes.md docs/reference/
	$(IN_ENV) PYTHONPATH=python python tools/manual/pictures.py docs/images
	$(IN_ENV) build/bin/sphere-run examples/geoid.mlir --input "geoid=$$SPHERE_GEOID" \
	  --plot docs/images/geoid.png --units filtered=m
	$(IN_ENV) sed -n '/^func.func @smooth(.*f32>) ->/,/^}/p' docs/tutorials/data-file.md | \
	  build/bin/sphere-run - --input "geoid=$$SPHERE_GEOID" --units smooth=m \
	  --plot docs/images/smooth.png
	build/bin/sphere-run examples/shallow_water.mlir --function galewsky --plot docs/images/jet.png

# Sphinx imports sphere.torch to read its docstrings, so it lives beside PyTorch.
build/peers/sphinx-installed: tools/manual/requirements.txt build/peers/torch-installed
	build/peers/bin/python -m pip install -q -r tools/manual/requirements.txt
	touch $@

# Sphinx reports a broken link only in a page that it reads anew, so it starts from nothing.
site: build build/peers/sphinx-installed
	rm -rf build/site build/site-cache
	$(IN_ENV) doxygen tools/manual/Doxyfile
	build/peers/bin/sphinx-build --quiet --fail-on-warning --conf-dir tools/manual \
	  --doctree-dir build/site-cache/doctrees . build/site
	@echo "Open build/site/index.html"

build/peers/torch-installed: test/torch/requirements.txt | build/env.sh
	$(IN_ENV) python -m venv build/peers
	build/peers/bin/python -m pip install -q --no-compile -r test/torch/requirements.txt
	touch $@

# `install()` is held to one older release of torch-harmonics for each set of rules.
OLD_RELEASES = $(patsubst %,build/releases/%/installed,0.8.0 0.9.0 0.9.2)
build/releases/%/installed: | build/peers/torch-installed
	build/peers/bin/python -m pip install -q --no-compile --no-deps --no-build-isolation --upgrade \
	  --target $(@D) torch-harmonics==$*
	touch $@

test-torch: build/peers/torch-installed $(OLD_RELEASES)
	PYTHONPATH=test/python build/peers/bin/python -m pytest -q -p conftest test/torch

# These are the oldest PyTorch for the eager layers, the oldest for everything, and the newest.
TORCH_VERSIONS = conda-2.4 conda-2.6 pip-2.16
build/pytorch/conda-%/installed: tools/install_conda_pytorch.py | build/env.sh
	$(IN_ENV) python $< $* $(CURDIR)/$(@D) $(CURDIR)/build/downloads
	touch $@

build/pytorch/pip-%/installed: | build/env.sh
	$(IN_ENV) python -m venv $(@D)
	$(@D)/bin/python -m pip install -q --no-compile 'torch==$*.*' numpy pytest safetensors
	touch $@

test-torch-versions: $(TORCH_VERSIONS:%=build/pytorch/%/installed)
	@set -e; for version in $(TORCH_VERSIONS); do \
	  echo "PyTorch $$version"; \
	  PYTHONPATH=test/python build/pytorch/$$version/bin/python -m pytest -q -p conftest \
	    $(patsubst %,test/torch/test_%.py,any_pytorch profiling versions); \
	done

build/peers/installed: bench/requirements.txt build/peers/torch-installed $(OLD_RELEASES)
	build/peers/bin/python -m pip install -q -r bench/requirements.txt
	build/peers/bin/python -m pip install -q --no-deps fme==2026.10.0
	build/peers/bin/python -m pip install -q shtns || echo "SHTns needs FFTW's headers; going on without it"
	touch $@

BENCHMARKS = machine.py wide.py "models.py --autocast" "compare.py $(WORKLOADS)" \
  "training.py $(WORKLOADS)" attention.py layers.py ordinary.py choices.py models.py switched.py \
  "models.py --step" kfac_sfno.py rollout.py loops.py shallow_water.py saved.py archive.py

# Some machines set these two variables to slow OpenBLAS kernels, which would flatter the limit.
# A missed target fails the run only after the other benchmarks.
bench: build build/peers/installed
	@failed=(); for script in $(BENCHMARKS); do \
	  echo; echo "## bench/$$script"; \
	  env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE PYTHONPATH=python \
	    build/peers/bin/python bench/$$script || failed+=("bench/$$script"); \
	done; \
	echo; echo "## make bench-ranks"; \
	$(MAKE) --silent bench-ranks || failed+=("make bench-ranks"); \
	echo; for name in "$${failed[@]}"; do echo "Failed: $$name"; done; (( ! $${#failed[@]} ))

bench-ranks: build
	$(IN_ENV) PYTHONPATH=python python bench/sharding.py

gpu-bundle: build
	$(IN_ENV) python tools/gpu_check/pack.py build/lib/libsphere.so build/gpu-check.pyz

# A machine that was given only the bundle builds nothing.
ONLY_BUNDLE := $(if $(wildcard build/env.sh),,$(wildcard build/gpu-check.pyz))
gpu-check: $(if $(ONLY_BUNDLE),,gpu-bundle)
	$(if $(ONLY_BUNDLE),,$(IN_ENV)) python3 build/gpu-check.pyz --report build/gpu-check.json $(GPU_CHECK)

clean:
	rm -rf build api/include/sphere/generated python/sphere/_generated_*.py
