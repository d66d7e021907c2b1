# Installs into a folder of the build, moves that, and uses the result as someone else would.
set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
set(examples ${PROJECT_SOURCE_DIR}/examples)
set(model ${examples}/digits/model.onnx)

add_test(NAME Install.Succeeds
         COMMAND sh -c [["$0" --install "$1" --prefix "$2.first" && rm -rf "$2" && mv "$2.first" "$2"]]
                 ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR} ${prefix})
add_test(NAME Install.IsRemoved COMMAND ${CMAKE_COMMAND} -E rm -r ${prefix})
set_tests_properties(Install.Succeeds PROPERTIES FIXTURES_SETUP installed)
set_tests_properties(Install.IsRemoved PROPERTIES FIXTURES_CLEANUP installed)

# tercel_test_installed(NAME PATTERN COMMAND...) passes if what the command prints has the pattern.
function(tercel_test_installed name pattern)
  add_test(NAME Install.${name} COMMAND ${ARGN})
  set_tests_properties(Install.${name} PROPERTIES FIXTURES_REQUIRED installed
                                                  PASS_REGULAR_EXPRESSION ${pattern})
endfunction()

tercel_test_installed(CppExampleFindsThePackage "digit 1, with probability 0.9"
  ${CMAKE_CTEST_COMMAND} --build-and-test ${examples}/cpp cpp --build-generator ${CMAKE_GENERATOR}
  --build-options -DCMAKE_PREFIX_PATH=${prefix} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
                  "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}"
  --test-command classify ${model})

string(REGEX MATCHALL "-fsanitize=[^ ]+" sanitizers "${CMAKE_CXX_FLAGS}")
list(JOIN sanitizers " " c_flags)
tercel_test_installed(CExampleFindsThePackage "digit 7, with probability 0.9"
  ${CMAKE_CTEST_COMMAND} --build-and-test ${examples}/c c --build-generator ${CMAKE_GENERATOR}
  --build-options -DCMAKE_PREFIX_PATH=${prefix} "-DCMAKE_C_FLAGS=${c_flags}"
  --test-command classify ${model})
tercel_test_installed(CExampleBuildsWithPkgConfig "digit 7, with probability 0.9"
  sh ${CMAKE_CURRENT_SOURCE_DIR}/c_example.sh ${prefix}/${CMAKE_INSTALL_LIBDIR} ${examples}
  ${sanitizers})

set(demo ${prefix}/bin/tercel run ${model} -i image=${examples}/digits/seven.png
         --labels ${examples}/digits/labels.txt)
tercel_test_installed(CommandRunsTheDemo " seven" ${demo})

# The engines are in the environment that the Python tests run in.
if(Python_EXECUTABLE)
  get_filename_component(environment ${Python_EXECUTABLE}/../.. ABSOLUTE)
  foreach(engine onnxruntime openvino)
    tercel_test_installed(CommandFindsThePlugin.${engine} " seven"
      ${CMAKE_COMMAND} -E env VIRTUAL_ENV=${environment} ${demo} --backend ${engine})
  endforeach()
endif()

if(TERCEL_SERVER)
  tercel_test_installed(CommandServes "200 OK.*probabilities"
    ${CMAKE_CURRENT_SOURCE_DIR}/serve.sh ${prefix}/bin/tercel ${model})
endif()

add_test(NAME Install.EveryMissingPackageIsNamed
         COMMAND ${CMAKE_COMMAND} -S ${PROJECT_SOURCE_DIR} -B lacking -G ${CMAKE_GENERATOR}
                 -DCMAKE_DISABLE_FIND_PACKAGE_hwy=ON -DCMAKE_DISABLE_FIND_PACKAGE_CLI11=ON
                 -DCMAKE_DISABLE_FIND_PACKAGE_Boost=ON)
set_tests_properties(Install.EveryMissingPackageIsNamed PROPERTIES PASS_REGULAR_EXPRESSION
                     "apt-get install libhwy-dev libcli11-dev libboost")
