find_package(CLI11 REQUIRED)
find_package(Boost 1.81 QUIET CONFIG)
tercel_require(Boost_FOUND libboost1.81-dev)

file(GLOB sources CONFIGURE_DEPENDS *.cpp *.h http/*.cpp http/*.h)
add_executable(tercel_serve ${sources})
set_target_properties(tercel_serve PROPERTIES OUTPUT_NAME tercel-serve
                                              RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_include_directories(tercel_serve PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(tercel_serve PRIVATE tercel fmt::fmt Boost::headers CLI11::CLI11
                                           nlohmann_json::nlohmann_json Threads::Threads ZLIB::ZLIB)
set_property(SOURCE service.cpp PROPERTY COMPILE_DEFINITIONS TERCEL_VERSION="${PROJECT_VERSION}")
