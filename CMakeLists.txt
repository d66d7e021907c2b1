cmake_minimum_required(VERSION 3.25)
project(tercel VERSION 0.1.0 DESCRIPTION "A neural-network runtime" LANGUAGES CXX)

option(TERCEL_BUILD_PYTHON "Build the Python package, into python/ in the build folder" OFF)
option(TERCEL_BUILD_TESTS "Build the C++ tests" OFF)
option(TERCEL_CUDA "Build the CUDA path, which needs no toolkit until it runs" ON)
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

include(cmake/dependencies.cmake)
include(cmake/exports.cmake)
include(cmake/layers.cmake)
add_subdirectory(src)
add_subdirectory(src/cli)
add_subdirectory(benchmarks)

if(TERCEL_BUILD_PYTHON)
  add_subdirectory(python)
endif()

include(cmake/install.cmake)

if(TERCEL_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(tests/install)
endif()
