# tercel_layer(NAME USES targets...) builds the folder src/NAME into the library.
#
# src/ itself is on no include path. Each layer publishes a folder that holds one link, to its own
# sources, so "NAME/header.h" resolves only in the layers that say they use NAME.
function(tercel_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" USES)
  set(sources_dir ${PROJECT_SOURCE_DIR}/src/${name})
  set(include_dir ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${include_dir})
  file(CREATE_LINK ${sources_dir} ${include_dir}/${name} SYMBOLIC)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${sources_dir}/*.cpp ${sources_dir}/*.h)
  add_library(tercel_${name} OBJECT ${sources})
  set_target_properties(tercel_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(tercel_${name} PUBLIC ${include_dir} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(tercel_${name} PUBLIC ${layer_USES})
  target_link_libraries(tercel PRIVATE tercel_${name})
endfunction()
