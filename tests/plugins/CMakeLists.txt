enable_language(C)

# These go into plugins/ of the build, where only a test that names them finds them.
add_library(tercel_example MODULE ${PROJECT_SOURCE_DIR}/examples/plugin/example.c)
add_library(tercel_mock MODULE mock.cpp)
set_target_properties(tercel_example PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(tercel_example PRIVATE -Wpedantic)
foreach(plugin tercel_example tercel_mock)
  set_target_properties(${plugin} PROPERTIES PREFIX ""
                                             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/plugins)
  target_link_libraries(${plugin} PRIVATE tercel::plugin)
  add_dependencies(tercel_tests ${plugin})
endforeach()

# The example, as someone else would build and use it.
set(prefix ${PROJECT_BINARY_DIR}/tests/install/prefix)
add_test(NAME Install.PluginBuildsOutsideTheTree
         COMMAND ${CMAKE_CTEST_COMMAND}
                 --build-and-test ${PROJECT_SOURCE_DIR}/examples/plugin example
                 --build-generator ${CMAKE_GENERATOR}
                 --build-options -DCMAKE_PREFIX_PATH=${prefix}
                 --test-command ${CMAKE_COMMAND} -E env TERCEL_PLUGIN_PATH=. ${prefix}/bin/tercel
                                run ${PROJECT_SOURCE_DIR}/examples/plugin/model.onnx
                                -i x=${PROJECT_SOURCE_DIR}/examples/plugin/x.npy --device abacus)
set_tests_properties(Install.PluginBuildsOutsideTheTree PROPERTIES
                     FIXTURES_REQUIRED installed PASS_REGULAR_EXPRESSION "1\\.5, 0, 3")
