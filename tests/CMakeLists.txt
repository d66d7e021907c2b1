find_package(GTest REQUIRED)
include(GoogleTest)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp backends/*.cpp)
list(FILTER sources EXCLUDE REGEX /tests/cuda/[^/]*$)
add_executable(tercel_tests ${sources})
target_include_directories(tercel_tests PRIVATE . ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(tercel_tests PRIVATE tercel fmt::fmt GTest::gmock GTest::gtest_main)
target_precompile_headers(tercel_tests PRIVATE <gtest/gtest.h>)
gtest_discover_tests(tercel_tests DISCOVERY_MODE PRE_TEST TEST_FILTER -*OnCuda*:OnOclgrind*)

if(NOT CMAKE_CROSSCOMPILING)
  find_library(OCLGRIND_DRIVER oclgrind-rt-icd PATH_SUFFIXES oclgrind)
  tercel_require(OCLGRIND_DRIVER oclgrind)
  tercel_stop_if_packages_are_missing()
  add_test(NAME OnOclgrind COMMAND tercel_tests --gtest_filter=OnOclgrind.Runs*)
  add_test(NAME OnOclgrind.Notices COMMAND tercel_tests --gtest_filter=OnOclgrind.Notices*)
  set_property(TEST OnOclgrind OnOclgrind.Notices PROPERTY ENVIRONMENT TERCEL_CACHE_DIR=
    OCL_ICD_VENDORS=${OCLGRIND_DRIVER} OCLGRIND_CHECK_API=1 OCLGRIND_DATA_RACES=1 OCLGRIND_NUM_THREADS=1)
  set_property(TEST OnOclgrind PROPERTY FAIL_REGULAR_EXPRESSION
    "Invalid |data race|divergence detected|error detected|Unaligned|FATAL ERROR")
  set_property(TEST OnOclgrind.Notices PROPERTY PASS_REGULAR_EXPRESSION "Invalid write")
endif()

add_subdirectory(threads)
add_subdirectory(wasi_nn)
if(TERCEL_CUDA)
  add_subdirectory(cuda)
endif()

# A test builds this against an installed tree. Here it only gets the flags that clang-tidy needs.
add_executable(classify EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/cpp/classify.cpp)
target_link_libraries(classify PRIVATE tercel::tercel)
