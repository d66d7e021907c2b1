# tercel_install_c_interface(LIBDIR INCLUDEDIR) installs tercel.h and its pkg-config file.
function(tercel_install_c_interface libdir includedir)
  foreach(name libdir includedir)
    cmake_path(ABSOLUTE_PATH ${name} BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE full_${name})
    file(RELATIVE_PATH pc_${name} ${full_libdir}/pkgconfig ${full_${name}})
  endforeach()
  configure_file(cmake/tercel.pc.in tercel.pc @ONLY)
  install(FILES include/tercel.h DESTINATION ${includedir})
  install(FILES ${PROJECT_BINARY_DIR}/tercel.pc DESTINATION ${libdir}/pkgconfig)
endfunction()

if(SKBUILD)
  # A wheel. The library goes into the package, and the command into the environment's bin/, from
  # where it finds the package in each layout that pip has: a virtual environment or --user, Debian's
  # own Python, and --target.
  find_package(Python REQUIRED)
  set(version_dir python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR})
  set(package_dirs lib/${version_dir}/site-packages lib/${version_dir}/dist-packages .)
  list(TRANSFORM package_dirs REPLACE ".+" "$ORIGIN/../\\0/tercel")
  set_target_properties(${programs} PROPERTIES INSTALL_RPATH "${package_dirs}")
  set_target_properties(tercel_python PROPERTIES INSTALL_RPATH $ORIGIN)
  install(TARGETS tercel tercel_python LIBRARY DESTINATION tercel)
  install(TARGETS ${programs} RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
  tercel_install_c_interface(tercel tercel/include)
  install(FILES include/tercel_plugin.h DESTINATION tercel/include)
  return()
endif()

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Until 1.0, a minor version may change the interface.
set_target_properties(tercel PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
write_basic_package_version_file(tercel-config-version.cmake COMPATIBILITY SameMinorVersion)

file(RELATIVE_PATH library_dir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(${programs} PROPERTIES INSTALL_RPATH $ORIGIN/${library_dir})

install(TARGETS ${programs})
install(TARGETS tercel EXPORT tercel INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS tercel_plugin EXPORT tercel INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/tercel_plugin.h TYPE INCLUDE)
install(DIRECTORY include/tercel TYPE INCLUDE)
tercel_install_c_interface(${CMAKE_INSTALL_LIBDIR} ${CMAKE_INSTALL_INCLUDEDIR})

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tercel)
install(EXPORT tercel NAMESPACE tercel:: FILE tercel-targets.cmake DESTINATION ${config_dir})
install(FILES cmake/tercel-config.cmake ${PROJECT_BINARY_DIR}/tercel-config-version.cmake
        DESTINATION ${config_dir})
