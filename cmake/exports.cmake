# tercel_export_only(TARGET SCRIPT) hides every symbol that the linker's version script leaves out.
function(tercel_export_only target script)
  target_link_options(${target} PRIVATE LINKER:--version-script=${script})
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${script})
endfunction()
