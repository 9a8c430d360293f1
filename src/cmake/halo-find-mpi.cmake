# Finds MPI for the enabled ones of C, C++ and Fortran, and lists its targets in HALO_MPI_TARGETS.
# C++ needs its own, because some mpi.h pull in C++ bindings that live in a second library.
macro(halo_find_mpi)
  set(HALO_MPI_TARGETS "")
  get_property(halo_languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  list(FILTER halo_languages INCLUDE REGEX "^(C|CXX|Fortran)$")
  find_package(MPI ${ARGN} COMPONENTS ${halo_languages})
  foreach(halo_language IN LISTS halo_languages)
    if(MPI_${halo_language}_FOUND)
      list(APPEND HALO_MPI_TARGETS MPI::MPI_${halo_language})
    endif()
  endforeach()
  unset(halo_languages)
endmacro()
