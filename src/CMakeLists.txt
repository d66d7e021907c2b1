add_library(tercel SHARED)
add_library(tercel::tercel ALIAS tercel)
target_compile_features(tercel PUBLIC cxx_std_20)
target_include_directories(tercel PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_options(tercel PRIVATE LINKER:-Bsymbolic-functions)

tercel_layer(core USES fmt::fmt Threads::Threads)
tercel_layer(graph USES tercel_core)
tercel_layer(reference USES tercel_graph)
tercel_layer(passes USES tercel_reference)
tercel_layer(backends USES tercel_passes hwy::hwy)

target_include_directories(tercel_core SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
set_source_files_properties(reference/element_loops.cpp PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
