# A build under AddressSanitizer and UBSan, with libFuzzer's coverage. Its flags are chosen to
# compile quickly.

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  message(FATAL_ERROR "TERCEL_SANITIZE needs Clang, for libFuzzer")
endif()

set(sanitizers -fsanitize=address,undefined,fuzzer-no-link)
# These checks of each pointer would double the code. AddressSanitizer sees what harm they prevent.
set(pointer_checks alignment,function,null,object-size,pointer-overflow,vptr)
add_compile_options(${sanitizers} -fno-sanitize=${pointer_checks} -gline-tables-only
                    -fsanitize-address-outline-instrumentation
                    -fsanitize-address-use-after-return=never "SHELL:-Xclang -fno-pch-timestamp")
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(${sanitizers})

# Called when the library's targets exist.
function(tercel_sanitize_library)
  set(src ${PROJECT_SOURCE_DIR}/src)
  get_target_property(layers tercel LINK_LIBRARIES)
  list(FILTER layers INCLUDE REGEX ^tercel_)
  foreach(layer IN LISTS layers)
    target_precompile_headers(${layer} PRIVATE ${PROJECT_SOURCE_DIR}/tests/fuzz/prelude.h)
  endforeach()

  # Optimizing triples the time to compile, so it is kept for where a run spends its own.
  foreach(layer core graph reference)
    target_compile_options(tercel_${layer} PRIVATE -O1)
  endforeach()
  target_compile_options(tercel_reference PRIVATE -fsanitize=alignment)
  set_source_files_properties(${src}/core/memory.cpp DIRECTORY ${src} PROPERTIES
    COMPILE_DEFINITIONS TERCEL_EXACT_BLOCKS)

  # The kernels, for this processor alone. Their branches tell a fuzzer little. Left to itself,
  # Highway would pick AVX3_DL, which other builds lack and which gets no VNNI or bfloat16 kernels.
  set(native -march=native -DHWY_COMPILE_ONLY_STATIC -DHWY_BROKEN_TARGETS=HWY_AVX3_DL)
  file(GLOB simd ${src}/backends/cpu/simd/*.cpp)
  set_source_files_properties(${simd} DIRECTORY ${src} PROPERTIES SKIP_PRECOMPILE_HEADERS ON
    COMPILE_OPTIONS "-O1;${native};-fno-sanitize=fuzzer-no-link")
endfunction()
cmake_language(DEFER CALL tercel_sanitize_library)
