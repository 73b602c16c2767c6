# Defines the target pyth::TH.
get_filename_component(_pyth_package "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
if(NOT TARGET pyth::TH)
  add_library(pyth::TH SHARED IMPORTED)
  set_target_properties(pyth::TH PROPERTIES
    IMPORTED_LOCATION "${_pyth_package}/lib/libTH.so.0"
    IMPORTED_SONAME libTH.so.0
    INTERFACE_INCLUDE_DIRECTORIES "${_pyth_package}/include;${_pyth_package}/include/TH"
    INTERFACE_LINK_LIBRARIES m)
endif()
unset(_pyth_package)
