# What a plug-in builds against: the header, and no library.
add_library(tercel_plugin INTERFACE)
add_library(tercel::plugin ALIAS tercel_plugin)
set_target_properties(tercel_plugin PROPERTIES EXPORT_NAME plugin)
target_include_directories(tercel_plugin INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
