find_package(CLI11 QUIET)
tercel_require(CLI11_FOUND libcli11-dev)
find_package(PkgConfig QUIET)
tercel_require(PKG_CONFIG_FOUND pkgconf)
# Debian's CMake package for libzip names programs that libzip-dev does not install.
pkg_check_modules(libzip QUIET IMPORTED_TARGET libzip)
tercel_require(libzip_FOUND libzip-dev)
pkg_check_modules(stb QUIET IMPORTED_TARGET stb)
tercel_require(stb_FOUND libstb-dev)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
add_executable(tercel_cli ${sources})
set_target_properties(tercel_cli PROPERTIES OUTPUT_NAME tercel
                                            RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_include_directories(tercel_cli PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(tercel_cli PRIVATE tercel fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json
                                         PkgConfig::libzip PkgConfig::stb ZLIB::ZLIB)
set_property(SOURCE main.cpp PROPERTY COMPILE_DEFINITIONS TERCEL_VERSION="${PROJECT_VERSION}")
if(NOT SKBUILD)
  set_property(SOURCE wasm/search.cpp PROPERTY COMPILE_DEFINITIONS
               TERCEL_VENV="${PROJECT_SOURCE_DIR}/.venv")
endif()
target_link_libraries(tercel_cli PRIVATE ${CMAKE_DL_LIBS})
