add_library(tercel SHARED)
add_library(tercel::tercel ALIAS tercel)
target_compile_features(tercel PUBLIC cxx_std_20)
target_include_directories(tercel PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_options(tercel PRIVATE LINKER:-Bsymbolic-functions)
tercel_export_only(tercel ${PROJECT_SOURCE_DIR}/cmake/exports.map)

tercel_layer(core USES fmt::fmt Threads::Threads)
tercel_layer(graph USES tercel_core)
tercel_layer(reference USES tercel_graph)
tercel_layer(passes USES tercel_reference)
tercel_layer(backends USES tercel_passes hwy::hwy ${CMAKE_DL_LIBS})
tercel_layer(ops USES tercel_graph ${RE2_LIBRARY})
tercel_layer(tensor USES tercel_backends tercel_ops)
tercel_layer(gradients USES tercel_tensor tercel_ops)
tercel_layer(nn USES tercel_gradients)
tercel_layer(arrays USES tercel_tensor tercel_ops)
tercel_layer(program USES tercel_reference)
tercel_layer(formats USES tercel_program tercel_ops tercel_arrays tercel_nn)
tercel_layer(plugins USES tercel_formats ${CMAKE_DL_LIBS})
tercel_layer(runtime USES tercel_plugins tercel_tensor)
tercel_layer(c_api USES tercel_core)
tercel_layer(wasi_nn USES tercel_runtime)

target_include_directories(tercel_core SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_include_directories(tercel_backends SYSTEM PRIVATE ${OPENCL_INCLUDE_DIR})
target_include_directories(tercel_formats SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR}
                                                         ${FLATBUFFERS_INCLUDE_DIR})
target_link_libraries(tercel_formats PRIVATE nlohmann_json::nlohmann_json pugixml::pugixml
                                             ZLIB::ZLIB)
set_source_files_properties(reference/element_loops.cpp PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
set_property(SOURCE c_api/library.cpp PROPERTY COMPILE_DEFINITIONS TERCEL_VERSION="${PROJECT_VERSION}")

if(NOT TERCEL_CUDA)
  file(GLOB_RECURSE cuda_sources backends/cuda/*.cpp)
  set_source_files_properties(${cuda_sources} PROPERTIES HEADER_FILE_ONLY ON)
  set_source_files_properties(backends/cuda/devices.cpp PROPERTIES HEADER_FILE_ONLY OFF
                              COMPILE_DEFINITIONS TERCEL_WITHOUT_CUDA)
endif()

# The kernels size their register tiles at compile time, which rules out scalable vectors.
target_compile_definitions(tercel_backends PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # Left to itself, GCC moves the multiply-adds of an unrolled tile around until they spill.
  file(GLOB simd_sources backends/cpu/simd/*.cpp)
  set_source_files_properties(${simd_sources} PROPERTIES COMPILE_OPTIONS -fno-tree-ter)
  # It weaves independent chains of arithmetic together only if asked.
  set_property(SOURCE backends/cpu/simd/elementwise.cpp backends/cpu/simd/rows.cpp
               APPEND PROPERTY COMPILE_OPTIONS -fschedule-insns)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
    # Turns off Highway's choice at run time, which would compile NEON for processors with AES.
    set_property(SOURCE ${simd_sources} PROPERTY COMPILE_DEFINITIONS TOOLCHAIN_MISS_SYS_AUXV_H)
    # Here it weaves unasked, and hoists a tile's loads until they push its sums out of registers.
    file(GLOB tile_sources backends/cpu/simd/*products.cpp)
    set_property(SOURCE ${tile_sources} APPEND PROPERTY COMPILE_OPTIONS -fno-schedule-insns)
  endif()
endif()
