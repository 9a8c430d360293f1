# find_package(halo) gives halo::halo and halo::halo_static. The component `mpi` adds halo::mpi and
# halo::mpi_static, and `hdf5` adds halo::hdf5 and halo::hdf5_static. MPI and HDF5 are looked for only
# then.
include(CMakeFindDependencyMacro)
find_dependency(OpenCL)
include("${CMAKE_CURRENT_LIST_DIR}/halo-targets.cmake")

foreach(halo_component IN LISTS halo_FIND_COMPONENTS)
  set(halo_problem "")
  if(NOT halo_component MATCHES "^(mpi|hdf5)$")
    set(halo_problem "there is no component '${halo_component}'; there are 'mpi' and 'hdf5'")
  elseif(NOT EXISTS "${CMAKE_CURRENT_LIST_DIR}/halo-${halo_component}-targets.cmake")
    string(TOUPPER "${halo_component}" halo_problem)
    set(halo_problem "this libhalo was built without ${halo_problem}")
  elseif(halo_component STREQUAL "hdf5")
    if(NOT TARGET halo::hdf5)
      include("${CMAKE_CURRENT_LIST_DIR}/halo-hdf5-targets.cmake")
      # Only the static library needs it, and CMake can find it only in a project with C.
      if(CMAKE_C_COMPILER_LOADED AND NOT TARGET HDF5::HDF5)
        find_package(HDF5 QUIET COMPONENTS C)
      endif()
      set_property(TARGET halo::hdf5_static APPEND
        PROPERTY INTERFACE_LINK_LIBRARIES "$<LINK_ONLY:$<TARGET_NAME_IF_EXISTS:HDF5::HDF5>>")
    endif()
  elseif(NOT TARGET halo::mpi)
    include("${CMAKE_CURRENT_LIST_DIR}/halo-find-mpi.cmake")
    halo_find_mpi(QUIET)
    if(HALO_MPI_TARGETS)
      include("${CMAKE_CURRENT_LIST_DIR}/halo-mpi-targets.cmake")
      set_property(TARGET halo::mpi halo::mpi_static APPEND
        PROPERTY INTERFACE_LINK_LIBRARIES ${HALO_MPI_TARGETS})
    else()
      set(halo_problem "the component 'mpi' needs MPI, which was not found")
    endif()
  endif()

  string(COMPARE EQUAL "${halo_problem}" "" halo_${halo_component}_FOUND)
  if(halo_problem AND halo_FIND_REQUIRED_${halo_component})
    set(halo_FOUND FALSE)
    set(halo_NOT_FOUND_MESSAGE "${halo_problem}")
  endif()
endforeach()
unset(halo_problem)
