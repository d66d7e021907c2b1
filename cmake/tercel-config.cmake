# The public headers expose no dependency, so there is nothing else to find.
include(${CMAKE_CURRENT_LIST_DIR}/tercel-targets.cmake)
