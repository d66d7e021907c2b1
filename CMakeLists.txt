cmake_minimum_required(VERSION 3.25)
project(tercel VERSION 0.1.0 DESCRIPTION "A neural-network runtime" LANGUAGES CXX)

option(TERCEL_BUILD_PYTHON "Build the Python package, into python/ in the build folder" OFF)
option(TERCEL_BUILD_TESTS "Build the C++ tests" OFF)
option(TERCEL_CUDA "Build the CUDA path, which needs no toolkit until it runs" ON)
option(TERCEL_SERVER "Build tercel-serve, the program behind `tercel serve`" ON)
option(TERCEL_SANITIZE "Build under AddressSanitizer and UBSan, with the fuzzers" OFF)
option(TERCEL_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-math-errno
                    -fno-semantic-interposition $<$<BOOL:${TERCEL_WERROR}>:-Werror>)
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # As on x86-64, whose baseline has no fused multiply-add. One rounding fewer can move a coordinate
  # to another pixel, or a value to another quantization step.
  add_compile_options(-ffp-contract=off -fsigned-char)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    add_compile_definitions(_Float16=__fp16)  # the only name that it has there in C++
  endif()
endif()

include(cmake/dependencies.cmake)
include(cmake/exports.cmake)
include(cmake/layers.cmake)
if(TERCEL_SANITIZE)
  include(cmake/sanitizers.cmake)
endif()
add_subdirectory(src)
add_subdirectory(src/cli)
add_subdirectory(plugins)
add_subdirectory(benchmarks)

set(programs tercel_cli)
if(TERCEL_SERVER)
  add_subdirectory(src/serve)
  list(APPEND programs tercel_serve)
endif()

if(TERCEL_BUILD_PYTHON)
  add_subdirectory(python)
endif()

tercel_stop_if_packages_are_missing()
include(cmake/install.cmake)

if(TERCEL_BUILD_TESTS OR TERCEL_SANITIZE)
  add_subdirectory(tests/fuzz)
endif()

if(TERCEL_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(tests/install)
  add_subdirectory(tests/plugins)
endif()
