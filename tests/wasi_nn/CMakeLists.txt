# The host's own sources are compiled again, and come before the library's. The sanitizer also sees
# each copy that the rest of the library makes from a guest's memory, and every leak.
file(GLOB host_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/wasi_nn/*.cpp)
add_library(tercel_sanitized_host OBJECT ${host_sources} ../support/onnx_writer.cpp)
# Or clang-tidy would read them twice.
set_target_properties(tercel_sanitized_host PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(tercel_sanitized_host PUBLIC .. ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(tercel_sanitized_host PUBLIC tercel fmt::fmt)
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
target_compile_options(tercel_sanitized_host PUBLIC -O1 -g1 ${sanitizers})
target_link_options(tercel_sanitized_host PUBLIC ${sanitizers})

add_executable(tercel_wasi_nn_fuzz fuzz.cpp)
target_link_libraries(tercel_wasi_nn_fuzz PRIVATE tercel_sanitized_host)

add_test(NAME WasiNn.Fuzz COMMAND tercel_wasi_nn_fuzz 1 100000)
add_test(NAME WasiNn.FuzzNoticesAnOverrun COMMAND tercel_wasi_nn_fuzz 1 100000 overrun)
set_property(TEST WasiNn.FuzzNoticesAnOverrun PROPERTY PASS_REGULAR_EXPRESSION
             "AddressSanitizer: heap-buffer-overflow.*wasi_nn::Host::call")
