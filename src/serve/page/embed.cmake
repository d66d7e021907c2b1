# tercel_embed_page(TARGET) defines what files.h declares. It does so while CMake configures, which
# a change to any of the files brings about.
function(tercel_embed_page target)
  file(GLOB paths CONFIGURE_DEPENDS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/files/*)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${paths})
  set(entries "")
  foreach(path IN LISTS paths)
    cmake_path(GET path FILENAME name)
    file(READ ${path} contents)
    string(APPEND entries "{\"${name}\", R\"page(${contents})page\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT page_files.cpp @ONLY CONTENT [[
#include "serve/page/files.h"

std::span<const tercel::serve::page::File> tercel::serve::page::files() {
  static constexpr File all[] = {@entries@};
  return all;
}
]])
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page_files.cpp)
endfunction()
