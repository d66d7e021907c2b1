set(src ${PROJECT_SOURCE_DIR}/src)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
file(GLOB readers ${src}/cli/files/*.cpp ${src}/cli/text.cpp)
list(FILTER readers EXCLUDE REGEX "/(drawing|picture).cpp$")
foreach(name failure tensors text grpc/contents http/compression http/inference_request
             http/json_reader http/json_tensor http/origin http/parser)
  list(APPEND readers ${src}/serve/${name}.cpp)
endforeach()

# Without libFuzzer it cannot be linked, and only gets the flags that clang-tidy needs.
add_executable(tercel_fuzz EXCLUDE_FROM_ALL ${sources})
if(TERCEL_SANITIZE)
  target_sources(tercel_fuzz PRIVATE ${readers})
  target_precompile_headers(tercel_fuzz PRIVATE prelude.h)
  set_source_files_properties(main.cpp mutator.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                              COMPILE_OPTIONS "-O1;-fno-sanitize=all")
endif()
set_target_properties(tercel_fuzz PROPERTIES OUTPUT_NAME tercel-fuzz
                                             RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_include_directories(tercel_fuzz PRIVATE .. ${src})
find_package(PkgConfig REQUIRED)
pkg_check_modules(libzip QUIET IMPORTED_TARGET libzip)
target_link_libraries(tercel_fuzz PRIVATE tercel fmt::fmt PkgConfig::libzip ZLIB::ZLIB)
target_link_options(tercel_fuzz PRIVATE -fsanitize=fuzzer)
