find_package(Python 3.11 COMPONENTS Interpreter Development.Module NumPy)
tercel_require(Python_Development.Module_FOUND python3-dev)
tercel_stop_if_packages_are_missing()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
if(NOT nanobind_ROOT OR NOT Python_NumPy_FOUND)
  message(FATAL_ERROR "The Python package needs: ${Python_EXECUTABLE} -m pip install nanobind numpy")
endif()
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(tercel_python NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(tercel_python PRIVATE tercel fmt::fmt Python::NumPy)
target_include_directories(tercel_python PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(tercel_python PRIVATE TERCEL_VERSION="${PROJECT_VERSION}")
tercel_export_only(tercel_python ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# With links to the Python sources beside the module, this folder of the build can go on PYTHONPATH.
set(package_dir ${CMAKE_CURRENT_BINARY_DIR}/tercel)
set_target_properties(tercel_python PROPERTIES OUTPUT_NAME _native
                                               LIBRARY_OUTPUT_DIRECTORY ${package_dir})
set(source_dir ${CMAKE_CURRENT_SOURCE_DIR}/tercel)
file(GLOB_RECURSE package_files CONFIGURE_DEPENDS RELATIVE ${source_dir} tercel/*.py tercel/*.pyi
     tercel/py.typed)
foreach(name IN LISTS package_files)
  cmake_path(GET name PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package_dir}/${folder})
  file(CREATE_LINK ${source_dir}/${name} ${package_dir}/${name} SYMBOLIC)
endforeach()
