add_executable(tercel_ceilings EXCLUDE_FROM_ALL ceilings.cpp)
set_target_properties(tercel_ceilings PROPERTIES OUTPUT_NAME tercel-ceilings
                                                 RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_include_directories(tercel_ceilings PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tercel_ceilings PRIVATE fmt::fmt hwy::hwy Threads::Threads)
# The same instruction sets as the kernels use.
target_compile_definitions(tercel_ceilings PRIVATE
  $<FILTER:$<TARGET_PROPERTY:tercel_backends,COMPILE_DEFINITIONS>,INCLUDE,^HWY_>)

file(GLOB workloads CONFIGURE_DEPENDS *_workloads.cpp)
add_executable(tercel_tensors EXCLUDE_FROM_ALL tensors.cpp ${workloads})
set_target_properties(tercel_tensors PROPERTIES OUTPUT_NAME tercel-tensors
                                                RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_include_directories(tercel_tensors PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tercel_tensors PRIVATE tercel fmt::fmt)

add_executable(tercel_c_calls EXCLUDE_FROM_ALL c_api.cpp ../tests/support/onnx_writer.cpp)
set_target_properties(tercel_c_calls PROPERTIES OUTPUT_NAME tercel-c-calls
                                                RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_include_directories(tercel_c_calls PRIVATE ../src ../tests)
target_link_libraries(tercel_c_calls PRIVATE tercel fmt::fmt)

add_executable(tercel_wasi_nn_native EXCLUDE_FROM_ALL wasi_nn/native.cpp)
set_target_properties(tercel_wasi_nn_native PROPERTIES OUTPUT_NAME tercel-wasi-nn-native
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_include_directories(tercel_wasi_nn_native PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(tercel_wasi_nn_native PRIVATE tercel fmt::fmt)

find_library(CLBLAST_LIBRARY clblast)
find_library(OPENCL_LIBRARY OpenCL)
if(CLBLAST_LIBRARY AND OPENCL_LIBRARY)
  add_executable(tercel_opencl EXCLUDE_FROM_ALL opencl.cpp)
  set_target_properties(tercel_opencl PROPERTIES OUTPUT_NAME tercel-opencl
                                                 RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  target_include_directories(tercel_opencl PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(tercel_opencl PRIVATE tercel fmt::fmt ${CLBLAST_LIBRARY} ${OPENCL_LIBRARY})
endif()

add_executable(tercel_plugin_overhead EXCLUDE_FROM_ALL plugins.cpp ../plugins/onnxruntime/api.cpp
                                                       ../plugins/openvino/api.cpp)
set_target_properties(tercel_plugin_overhead PROPERTIES OUTPUT_NAME tercel-plugin-overhead
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_include_directories(tercel_plugin_overhead PRIVATE ../src)
target_link_libraries(tercel_plugin_overhead PRIVATE tercel tercel_plugin_support)

find_library(NGHTTP2_LIBRARY nghttp2)
if(NGHTTP2_LIBRARY)
  add_executable(tercel_load EXCLUDE_FROM_ALL serving/connection.cpp serving/load.cpp)
  set_target_properties(tercel_load PROPERTIES OUTPUT_NAME tercel-load
                                               RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  target_include_directories(tercel_load PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(tercel_load PRIVATE fmt::fmt ${NGHTTP2_LIBRARY})
endif()
