cmake_minimum_required(VERSION 3.25)
project(example_plugin LANGUAGES C)

find_package(tercel 0.1 REQUIRED)

# tercel::plugin is only the header. Under this file's name, TERCEL_PLUGIN_PATH finds the plug-in.
add_library(tercel_example MODULE example.c)
set_target_properties(tercel_example PROPERTIES PREFIX "" C_STANDARD 99 C_EXTENSIONS OFF)
target_link_libraries(tercel_example PRIVATE tercel::plugin)
