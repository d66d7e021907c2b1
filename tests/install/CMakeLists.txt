# Installs into a folder of the build, and uses the result as someone else would.
set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
set(digits ${PROJECT_SOURCE_DIR}/examples/digits)

add_test(NAME Install.Succeeds
         COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${prefix})
add_test(NAME Install.IsRemoved COMMAND ${CMAKE_COMMAND} -E rm -r ${prefix})
set_tests_properties(Install.Succeeds PROPERTIES FIXTURES_SETUP installed)
set_tests_properties(Install.IsRemoved PROPERTIES FIXTURES_CLEANUP installed)

add_test(NAME Install.ExampleFindsThePackage
         COMMAND ${CMAKE_CTEST_COMMAND}
                 --build-and-test ${PROJECT_SOURCE_DIR}/examples/cpp example
                 --build-generator ${CMAKE_GENERATOR}
                 --build-options -DCMAKE_PREFIX_PATH=${prefix}
                                 -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
                                 "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}"
                 --test-command classify ${digits}/model.onnx)
set_tests_properties(Install.ExampleFindsThePackage PROPERTIES
                     FIXTURES_REQUIRED installed PASS_REGULAR_EXPRESSION "digit 1, with probability 0.9")

string(REGEX MATCHALL "-fsanitize=[^ ]+" sanitizers "${CMAKE_CXX_FLAGS}")
add_test(NAME Install.CExampleBuildsWithPkgConfig
         COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/c_example.sh ${prefix} ${CMAKE_INSTALL_LIBDIR}
                 ${PROJECT_SOURCE_DIR}/examples ${sanitizers})
set_tests_properties(Install.CExampleBuildsWithPkgConfig PROPERTIES
                     FIXTURES_REQUIRED installed PASS_REGULAR_EXPRESSION "digit 7, with probability 0.9")

add_test(NAME Install.CommandRunsTheDemo
         COMMAND ${prefix}/bin/tercel run ${digits}/model.onnx -i image=${digits}/seven.png
                 --labels ${digits}/labels.txt)
set_tests_properties(Install.CommandRunsTheDemo PROPERTIES
                     FIXTURES_REQUIRED installed PASS_REGULAR_EXPRESSION "seven")
