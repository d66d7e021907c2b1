# Each target first installs what it lacks: Debian's packages with apt, and Python's into .venv.

BUILD ?= build
PREFIX ?= /usr/local
PYTHON ?= python3
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
PICTURE ?= examples/digits/seven.png
WORKLOADS ?= $(BUILD)/workloads
THREADS ?= 2
BENCH_FLAGS ?=
BUNDLE_BUILD ?= $(BUILD)-bundle
WHEEL_BUILD ?= $(BUILD)-wheel
OPENCL_DEVICE ?= opencl
FUZZ_BUILD ?= $(BUILD)-fuzz
FUZZ_TARGETS ?= $$($(FUZZ_BUILD)/bin/tercel-fuzz 2> /dev/null)
FUZZ_FLAGS ?= -max_total_time=600

venv := $(CURDIR)/.venv
sudo := $(if $(filter 0,$(shell id -u)),,sudo)
configure = cmake -S . -B $(BUILD) -G Ninja --log-level=WARNING $(CMAKE_FLAGS)
compile = cmake --build $(BUILD) --parallel $(JOBS)
pytest = PYTHONPATH=$(abspath $(BUILD))/python PATH="$(abspath $(BUILD))/bin:$$PATH" .venv/bin/pytest
python = PYTHONPATH=$(abspath $(BUILD))/python .venv/bin/python

wanted_packages = $(shell grep -v '^\#' requirements/debian.txt)
# RapidOCR's OpenCV links to these.
wanted_packages += $(if $(filter %interop,$(MAKECMDGOALS)),libgl1 libglib2.0-0)
# A benchmark is timed beside CLBlast, and the linter reads its source.
wanted_packages += $(if $(filter bench-opencl lint,$(MAKECMDGOALS)),libclblast-dev ocl-icd-opencl-dev)
# Likewise for the load generator.
wanted_packages += $(if $(filter bench-serving lint,$(MAKECMDGOALS)),libnghttp2-dev)
wanted_packages += $(if $(filter fuzz sanitize,$(MAKECMDGOALS)),clang-19 libclang-rt-19-dev llvm-19)
wanted_packages += $(if $(filter test-aarch64,$(MAKECMDGOALS)),g++-aarch64-linux-gnu)
wanted_packages += $(if $(filter test-aarch64 test-avx2,$(MAKECMDGOALS)),qemu-user)
installed_packages = $(shell dpkg-query -W -f '$${db:Status-Status}:$${Package} ')
missing_packages = $(filter-out $(installed_packages:installed:%=%),$(wanted_packages))

cpp_folders = $(wildcard benchmarks examples include plugins python src tests)
cpp_files = $(shell find $(cpp_folders) -name '*.c' -o -name '*.cpp' -o -name '*.h' -o -name '*.hpp')

.PHONY: cli all demo test test-pretrained test-opencl interop bench bench-formats bench-interop bench-opencl bench-tensors cuda-bundle lint format install clean packages configure
.PHONY: demo-wasm bench-wasi-nn bench-ray
.NOTPARALLEL:

# The library and the tercel command.
cli: packages
	$(configure) -DTERCEL_BUILD_PYTHON=OFF -DTERCEL_BUILD_TESTS=OFF
	$(compile) --target tercel_cli

# Those, and the program behind `tercel serve`.
.PHONY: server
server: cli
	$(compile) --target tercel_serve

# Those, the Python package and the tests.
all: configure
	$(compile)

demo: cli
	$(BUILD)/bin/tercel run examples/digits/model.onnx -i image="$(PICTURE)" --labels examples/digits/labels.txt

demo-wasm: cli .venv/wasm.installed $(BUILD)/wasm/classify.wasm
	$(BUILD)/bin/tercel wasm $(BUILD)/wasm/classify.wasm --dir "$(dir $(PICTURE))::." \
	  --model digits=examples/digits/model.onnx -- "$(notdir $(PICTURE))" digits

vpath %.c examples/wasm benchmarks/wasi_nn
$(BUILD)/wasm/%.wasm: %.c examples/wasm/wasi_nn.h | packages
	mkdir -p $(@D)
	clang --target=wasm32-wasi -O2 -Iexamples/wasm -isystem /usr/include/stb $< -o $@

test: all
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error
	$(pytest)

.PHONY: sanitized-library sanitize fuzz
sanitized-library: packages
	cmake -S . -B $(FUZZ_BUILD) -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++-19 \
	  -DCMAKE_BUILD_TYPE=None -DTERCEL_SANITIZE=ON -DTERCEL_CUDA=OFF -DTERCEL_SERVER=OFF \
	  $(filter-out -DTERCEL_WERROR%,$(CMAKE_FLAGS))
	cmake --build $(FUZZ_BUILD) --parallel $(JOBS) --target tercel

# The ordinary build's tests get the instrumented library, which spares compiling them again. One
# test of plug-ins would load the ordinary library beside it.
sanitize: all sanitized-library
	LD_PRELOAD="$$(clang++-19 -print-file-name=libclang_rt.asan-$$(uname -m).so) $(FUZZ_BUILD)/src/libtercel.so" \
	  ASAN_OPTIONS=allocator_may_return_null=1 UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1 \
	  $(BUILD)/tests/tercel_tests --gtest_brief=1 \
	  --gtest_filter='-*Cuda*:*Oclgrind*:*OpenCl*:*Gpu*:Plugin.MustFitTheInterface'

# Leaks are looked for once, at the end: the library's caches would set off a slow search after each input.
fuzz: sanitized-library $(FUZZ_BUILD)/corpus
	cmake --build $(FUZZ_BUILD) --parallel $(JOBS) --target tercel_fuzz
	for target in $(FUZZ_TARGETS); do \
	  TERCEL_FUZZ_TARGET=$$target $(FUZZ_BUILD)/bin/tercel-fuzz -detect_leaks=0 $(FUZZ_FLAGS) \
	    -artifact_prefix=$(FUZZ_BUILD)/$$target- $(FUZZ_BUILD)/corpus/$$target || exit; \
	done

seeding_tests = onnx_ microsoft openvino tflite tensorflow pytorch safetensors cli_arrays cli_pictures cli_run fork
$(FUZZ_BUILD)/corpus: | all
	TERCEL_FUZZ_SEEDS=$@.partial PATH="$(abspath $(BUILD))/bin:$$PATH" $(python) -m pytest \
	  -p tests.fuzz.seeds -k 'not damage and not opencl' $(wildcard $(seeding_tests:%=tests/python/test_%*.py))
	mv $@.partial $@

test-pretrained: all .venv/pretrained.installed
	$(pytest) -m pretrained

# All of the ONNX standard's cases, whose kernels take PoCL minutes to compile.
test-opencl: all
	$(pytest) -m opencl

.PHONY: test-aarch64 test-avx2 test-threads
# All that need a GPU.
left_out = *OpenCl*:*Cuda*:*Oclgrind*:Gpu*:Relay.*:Fork.*:DeviceArrays.*:*ExactDevice
cpu_tests = $(BUILD)/tests/tercel_tests --gtest_brief=1 --gtest_filter='-$(left_out)'
# An instruction that an emulated processor lacks would end these. The kernels' own cases put a guard
# page after each array, and crash on qemu 7.2's AVX2.
emulated_tests = $(BUILD)/tests/tercel_tests --gtest_brief=1 \
  --gtest_filter='*Gradient.*:Training.*:Session.*:Modes.*'

test-avx2: all
	TERCEL_CPU_ISA=avx2 $(cpu_tests)
	TERCEL_CPU_ISA=avx2 $(pytest)
	qemu-x86_64 -cpu Haswell-noTSX $(emulated_tests)

# The first processor has dot products, and the second only the baseline. qemu-user 7.2 can neither
# start threads in a forked child nor, without binfmt_misc, run the program anew.
test-aarch64: override BUILD := $(BUILD)-aarch64
test-aarch64: sysroot = $(abspath $(BUILD))/sysroot
test-aarch64: libraries = $(filter-out python% libboost% libgrpc%,$(filter %-dev %-headers,$(wanted_packages)))
test-aarch64: left_out := $(left_out):*ForkedChild*:CLibrary.AddsAPlugin
test-aarch64: packages
	test -d $(sysroot) || cmake/aarch64/sysroot.sh $(sysroot) libstdc++6 $(libraries)
	$(configure) --toolchain cmake/aarch64/toolchain.cmake -DCMAKE_SYSROOT=$(sysroot) \
	  -DTERCEL_BUILD_TESTS=ON -DTERCEL_CUDA=OFF -DTERCEL_SERVER=OFF
	$(compile) --target tercel_tests
	qemu-aarch64 -L $(sysroot) -cpu neoverse-n1 $(cpu_tests)
	qemu-aarch64 -L $(sysroot) -cpu cortex-a53 $(emulated_tests)

# With the portable kernels alone, since the sanitizer cannot see into the others' assembly. It
# cannot follow a child's new threads either, nor cope with all of Linux's address randomization.
test-threads: override BUILD := $(BUILD)-threads
test-threads: packages
	$(configure) -DTERCEL_BUILD_TESTS=ON -DTERCEL_CUDA=OFF -DTERCEL_SERVER=OFF \
	  -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS='-O1 -g1 -fsanitize=thread -DHWY_COMPILE_ONLY_STATIC'
	$(compile) --target tercel_thread_tests
	setarch -R $(BUILD)/tests/threads/tercel_thread_tests --gtest_filter='-*ForkedChild*'

interop: configure .venv/interop.installed
	$(compile) --target tercel_python
	TERCEL_INTEROP_FILES=$(BUILD)/interop $(pytest) benchmarks/interop benchmarks/formats \
	  tests/python/test_nn_against_pytorch.py tests/python/test_against_tensorflow.py \
	  tests/python/test_against_pytorch.py tests/python/test_manual.py

bench-interop: configure .venv/interop.installed
	$(compile) --target tercel_python
	TERCEL_INTEROP_FILES=$(BUILD)/interop $(python) -m benchmarks.interop --threads $(THREADS) \
	  --output $(BUILD)/interop.md

bench-formats: configure .venv/interop.installed
	$(compile) --target tercel_python
	TERCEL_INTEROP_FILES=$(BUILD)/interop $(python) -m benchmarks.formats --threads $(THREADS) \
	  --output $(BUILD)/formats.md

.PHONY: bench-plugins
bench-plugins: configure $(WORKLOADS)
	$(compile) --target tercel_python tercel_plugin_overhead
	$(python) -m benchmarks.plugins $(WORKLOADS) --threads $(THREADS) \
	  --program $(BUILD)/bin/tercel-plugin-overhead

.PHONY: bench-c
bench-c: configure
	$(compile) --target tercel_c_calls
	$(BUILD)/bin/tercel-c-calls

bench-wasi-nn: configure $(BUILD)/wasm/rounds.wasm
	$(compile) --target tercel_cli tercel_python tercel_wasi_nn_native
	$(python) -m benchmarks.wasi_nn $(BUILD)

.PHONY: bench-serving soak
bench-serving: server .venv/kserve.installed
	$(compile) --target tercel_load
	HF_HUB_DISABLE_TELEMETRY=1 .venv/kserve/bin/python -m benchmarks.serving \
	  --programs $(BUILD)/bin --output $(BUILD)/serving.md $(BENCH_FLAGS)

soak: server .venv/clients.installed
	$(python) -m benchmarks.soak --programs $(BUILD)/bin

bench-opencl: configure
	$(compile) --target tercel_opencl
	$(BUILD)/bin/tercel-opencl $(OPENCL_DEVICE)

bench-ray: configure
	$(compile) --target tercel_python
	$(python) -m benchmarks.ray_pipeline --workers $(THREADS) > $(BUILD)/ray.md
	@cat $(BUILD)/ray.md

# The compiler's cache saves minutes in later runs.
bench-tensors: configure .venv/bench.installed
	$(compile) --target tercel_python tercel_tensors
	TORCHINDUCTOR_CACHE_DIR=$(abspath $(BUILD))/inductor $(python) -m benchmarks.tensors \
	  --threads $(THREADS) --program $(BUILD)/bin/tercel-tensors --output $(BUILD)/tensors.md

bench: configure .venv/bench.installed $(WORKLOADS) $(BUILD)/workloads
	$(compile) --target tercel_python tercel_ceilings
	$(python) -m benchmarks.measure $(WORKLOADS) --threads $(THREADS) $(BENCH_FLAGS) \
	  --ceilings $(BUILD)/bin/tercel-ceilings --output $(BUILD)/bench.json
	$(python) -m benchmarks.report $(BUILD)/bench.json --chart $(BUILD)/bench.svg > $(BUILD)/bench.md
	@cat $(BUILD)/bench.md
	$(python) -m benchmarks.steadiness $(BUILD)/workloads/llama_step --threads $(THREADS)
	$(python) -m benchmarks.operators --threads $(THREADS) --output $(BUILD)/operators.md
	$(MAKE) bench-tensors
	$(MAKE) bench-interop
	$(MAKE) bench-formats

# For a machine with a GPU. The Python package fits only PYTHON's version, so this is a build apart.
cuda-bundle: override BUILD := $(BUNDLE_BUILD)
cuda-bundle: packages
	$(PYTHON) -m venv $(BUILD)/venv
	$(BUILD)/venv/bin/pip install --quiet --disable-pip-version-check \
	  $$(grep -E '^(nanobind|numpy|nvidia-cuda-nvrtc)==' requirements/test.txt)
	$(configure) -DTERCEL_BUILD_PYTHON=ON -DTERCEL_BUILD_TESTS=ON \
	  -DPython_EXECUTABLE="$(abspath $(BUILD))/venv/bin/python"
	$(compile) --target tercel_cli tercel_python tercel_tests
	$(BUILD)/venv/bin/python -m benchmarks.cuda.bundle $(BUILD)

# The folder gets its name last, so that an interrupted export is not taken for a whole one.
$(BUILD)/workloads: $(wildcard benchmarks/models/*.py) | .venv/test.installed .venv/bench.installed
	rm -rf $@ $@.partial
	$(python) -m benchmarks.models $@.partial
	mv $@.partial $@

# The largest files go to clang-tidy first, so that no core is left to finish one alone.
lint: configure .venv/lint.installed
	.venv/bin/ruff format --check
	.venv/bin/ruff check
	.venv/bin/mypy
	@echo clang-format && .venv/bin/clang-format --dry-run --Werror $(cpp_files)
	@echo clang-tidy && ls -S $(filter %.cpp,$(cpp_files)) \
	  | xargs -P $(JOBS) -n 1 .venv/bin/clang-tidy -p $(BUILD) --quiet

format: .venv/lint.installed
	.venv/bin/ruff check --select I --fix
	.venv/bin/ruff format
	@echo clang-format && .venv/bin/clang-format -i $(cpp_files)

install: server
	cmake --install $(BUILD) --prefix "$(PREFIX)" --strip

# A wheel in dist/ that carries its libraries. pip configures in its own way, so this is a build apart.
.PHONY: wheel test-install
wheel: packages .venv/wheel.installed
	rm -f $(WHEEL_BUILD)/*.whl dist/tercel-*.whl
	CMAKE_ARGS="$(CMAKE_FLAGS)" CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) .venv/bin/python -m pip wheel . --verbose \
	  --disable-pip-version-check --no-deps --no-build-isolation -C build-dir=$(WHEEL_BUILD) -w $(WHEEL_BUILD)
	PATH="$(venv)/bin:$$PATH" python python/bundle_wheel.py $(WHEEL_BUILD)/*.whl dist

# It builds once more, since it also installs the last commit from a git URL.
test-install: wheel .venv/interop.installed .venv/clients.installed
	CMAKE_ARGS="$(CMAKE_FLAGS)" CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) .venv/bin/pytest tests/install

clean:
	rm -rf $(BUILD) $(WHEEL_BUILD) dist .venv

configure: packages .venv/test.installed .venv/clients.installed
	$(configure) -DTERCEL_BUILD_PYTHON=ON -DTERCEL_BUILD_TESTS=ON -DPython_EXECUTABLE="$(venv)/bin/python"

# On a system without apt this does nothing, and CMake names what is missing.
packages:
ifneq ($(and $(shell command -v apt-get),$(missing_packages)),)
	$(sudo) apt-get update
	$(sudo) env DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends $(missing_packages)
endif

.venv/bin/pip: | packages
	$(PYTHON) -m venv .venv

.venv/clients.installed: requirements/clients.txt | .venv/test.installed
	.venv/bin/pip install --quiet --disable-pip-version-check --no-deps -r $<
	touch $@

.venv/kserve.installed: requirements/serving.txt | .venv/bin/pip
	$(PYTHON) -m venv .venv/kserve
	.venv/kserve/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@

.venv/%.installed: requirements/%.txt | .venv/bin/pip
	.venv/bin/pip install --quiet --disable-pip-version-check -r $<
	touch $@
