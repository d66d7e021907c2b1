# The part of tercel_tests that `make test-threads` builds under ThreadSanitizer.
file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(tercel_thread_tests EXCLUDE_FROM_ALL ${sources} ../core/thread_pool_test.cpp
               ../tensor/plan_cache_test.cpp ../support/onnx_writer.cpp)
set_target_properties(tercel_thread_tests PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(tercel_thread_tests PRIVATE .. ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(tercel_thread_tests PRIVATE tercel fmt::fmt GTest::gmock GTest::gtest_main)
