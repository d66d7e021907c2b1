# The host's own sources are compiled again, and come before the library's. The sanitizer also sees
# each copy that the rest of the library makes from a guest's memory, and every leak.
file(GLOB host_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/wasi_nn/*.cpp)
add_executable(tercel_wasi_nn_fuzz fuzz.cpp ../support/onnx_writer.cpp ${host_sources})
target_include_directories(tercel_wasi_nn_fuzz PRIVATE .. ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(tercel_wasi_nn_fuzz PRIVATE tercel fmt::fmt)
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
target_compile_options(tercel_wasi_nn_fuzz PRIVATE -O1 -g1 ${sanitizers})
target_link_options(tercel_wasi_nn_fuzz PRIVATE ${sanitizers})

add_test(NAME WasiNn.Fuzz COMMAND tercel_wasi_nn_fuzz 1 100000)
add_test(NAME WasiNn.FuzzNoticesAnOverrun COMMAND tercel_wasi_nn_fuzz 1 100000 overrun)
set_property(TEST WasiNn.FuzzNoticesAnOverrun PROPERTY PASS_REGULAR_EXPRESSION
             "AddressSanitizer: heap-buffer-overflow.*wasi_nn::Host::call")
