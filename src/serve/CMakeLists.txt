find_package(CLI11 QUIET)
find_package(PkgConfig QUIET)
find_package(Boost 1.81 QUIET CONFIG)
tercel_require(Boost_FOUND libboost1.81-dev)
pkg_check_modules(grpc QUIET IMPORTED_TARGET grpc++)
tercel_require(grpc_FOUND libgrpc++-dev)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.h)
add_executable(tercel_serve ${sources})
set_target_properties(tercel_serve PROPERTIES OUTPUT_NAME tercel-serve
                                              RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_include_directories(tercel_serve PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(tercel_serve PRIVATE tercel fmt::fmt Boost::headers CLI11::CLI11
                                           nlohmann_json::nlohmann_json Threads::Threads ZLIB::ZLIB)
set_property(SOURCE http/connection.cpp http/server.cpp PROPERTY COMPILE_DEFINITIONS
             BOOST_ASIO_NO_DEPRECATED)
set_property(SOURCE service.cpp PROPERTY COMPILE_DEFINITIONS TERCEL_VERSION="${PROJECT_VERSION}")

target_include_directories(tercel_serve SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(tercel_serve PRIVATE PkgConfig::grpc)
include(page/embed.cmake)
tercel_embed_page(tercel_serve)
