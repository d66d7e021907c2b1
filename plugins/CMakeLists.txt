# What a plug-in builds against: the header, and no library.
add_library(tercel_plugin INTERFACE)
add_library(tercel::plugin ALIAS tercel_plugin)
set_target_properties(tercel_plugin PROPERTIES EXPORT_NAME plugin)
target_include_directories(tercel_plugin INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

add_library(tercel_plugin_support STATIC support/ports.cpp)
target_include_directories(tercel_plugin_support PUBLIC .)
target_link_libraries(tercel_plugin_support PUBLIC tercel::plugin fmt::fmt ${CMAKE_DL_LIBS})

# The library looks for them in this folder beside itself.
set(folder tercel-plugins)
if(SKBUILD)
  set(library_dir tercel)
else()
  include(GNUInstallDirs)
  set(library_dir ${CMAKE_INSTALL_LIBDIR})
endif()

foreach(name onnxruntime openvino)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(tercel_${name} MODULE ${sources})
  set_target_properties(tercel_${name} PROPERTIES
                        PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/src/${folder})
  target_link_libraries(tercel_${name} PRIVATE tercel_plugin_support)
  tercel_export_only(tercel_${name} ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  add_dependencies(tercel tercel_${name})
  install(TARGETS tercel_${name} LIBRARY DESTINATION ${library_dir}/${folder})
endforeach()
