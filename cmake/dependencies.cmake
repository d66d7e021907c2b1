# tercel_require(FOUND PACKAGE) says what to install, unless the variable FOUND is true.
function(tercel_require found package)
  if(NOT ${found})
    message(FATAL_ERROR "Tercel needs ${package}, which is missing. On Debian or Ubuntu, run "
                        "`apt-get install ${package}`, or `make packages` for all that it needs.")
  endif()
endfunction()

find_package(Threads REQUIRED)
find_package(fmt QUIET)
tercel_require(fmt_FOUND libfmt-dev)
find_package(hwy QUIET)
tercel_require(hwy_FOUND libhwy-dev)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp)
tercel_require(PROTOZERO_INCLUDE_DIR libprotozero-dev)
find_library(RE2_LIBRARY re2)
tercel_require(RE2_LIBRARY libre2-dev)
find_path(XXHASH_INCLUDE_DIR xxhash.h)
tercel_require(XXHASH_INCLUDE_DIR libxxhash-dev)
