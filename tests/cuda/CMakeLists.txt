# The suites named OnCuda* get the mock as their device. It links to the real NVRTC.
set(wheel_folder "")
if(Python_EXECUTABLE)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import site; print(site.getsitepackages()[0])"
                  OUTPUT_VARIABLE packages OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(wheel_folder ${packages}/nvidia/cu13/lib)
endif()
find_library(NVRTC_LIBRARY libnvrtc.so.13 HINTS ${wheel_folder} PATHS /usr/local/cuda/lib64)
if(NOT NVRTC_LIBRARY)
  message(FATAL_ERROR "The tests of CUDA need NVRTC 13, which requirements/test.txt has. "
                      "Install that, or configure with -DTERCEL_CUDA=OFF.")
endif()
cmake_path(GET NVRTC_LIBRARY PARENT_PATH nvrtc_folder)

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
target_sources(tercel_tests PRIVATE ${sources})
set_source_files_properties(toolkit_test.cpp TARGET_DIRECTORY tercel_tests PROPERTIES
  COMPILE_DEFINITIONS TERCEL_NVRTC_FOLDER="${nvrtc_folder}")

file(GLOB sources CONFIGURE_DEPENDS mock/*.cpp)
add_library(tercel_mock_cuda MODULE ${sources})
target_include_directories(tercel_mock_cuda PRIVATE .. ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(tercel_mock_cuda PRIVATE TERCEL_HOST_COMPILER="${CMAKE_CXX_COMPILER}")
target_compile_options(tercel_mock_cuda PRIVATE -U_FORTIFY_SOURCE)  # it jumps between stacks
target_link_options(tercel_mock_cuda PRIVATE LINKER:--no-as-needed)
target_link_libraries(tercel_mock_cuda PRIVATE ${NVRTC_LIBRARY} ${CMAKE_DL_LIBS})
# The kernels that it has built go stale with it.
add_custom_command(TARGET tercel_mock_cuda POST_BUILD COMMAND ${CMAKE_COMMAND} -E rm -rf kernels)
add_dependencies(tercel_tests tercel_mock_cuda)
foreach(name libcuda.so.1 libnvrtc.so.13 libcublasLt.so.13 libcudnn.so.9)
  file(CREATE_LINK libtercel_mock_cuda.so ${CMAKE_CURRENT_BINARY_DIR}/${name} SYMBOLIC)
endforeach()

# In a few processes, since each takes a while to load NVRTC.
set(shards 4)
foreach(shard RANGE 1 ${shards})
  math(EXPR index "${shard} - 1")
  add_test(NAME OnCuda.${shard} COMMAND tercel_tests --gtest_filter=*OnCuda*)
  set_property(TEST OnCuda.${shard} PROPERTY ENVIRONMENT
    GTEST_TOTAL_SHARDS=${shards} GTEST_SHARD_INDEX=${index} TERCEL_TEST_DEVICE=cuda
    TERCEL_CUDA_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR}
    TERCEL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/kernels)
endforeach()
