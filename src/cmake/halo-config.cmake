# find_package(halo) gives halo::halo and halo::halo_static. The component `mpi` adds halo::mpi and
# halo::mpi_static, and `hdf5` adds halo::hdf5 and halo::hdf5_static. MPI and HDF5 are looked for only
# then. halo::fortran is there if it was built, which the component `fortran` insists on.
include(CMakeFindDependencyMacro)
if(CMAKE_C_COMPILER_LOADED OR CMAKE_CXX_COMPILER_LOADED)
  find_dependency(OpenCL)
elseif(NOT TARGET OpenCL::OpenCL)
  # FindOpenCL needs a C compiler, and headers that Fortran has no use for.
  find_library(OpenCL_LIBRARY OpenCL)
  if(NOT OpenCL_LIBRARY)
    set(halo_FOUND FALSE)
    set(halo_NOT_FOUND_MESSAGE "the OpenCL library was not found; name it with -DOpenCL_LIBRARY")
    return()
  endif()
  add_library(OpenCL::OpenCL INTERFACE IMPORTED)
  set_property(TARGET OpenCL::OpenCL PROPERTY INTERFACE_LINK_LIBRARIES "${OpenCL_LIBRARY}")
endif()
include("${CMAKE_CURRENT_LIST_DIR}/halo-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/halo-fortran-targets.cmake" OPTIONAL)

foreach(halo_component IN LISTS halo_FIND_COMPONENTS)
  set(halo_problem "")
  if(NOT halo_component MATCHES "^(mpi|hdf5|fortran)$")
    set(halo_problem "there is no component '${halo_component}', only 'mpi', 'hdf5' and 'fortran'")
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
  elseif(halo_component STREQUAL "mpi" AND NOT TARGET halo::mpi)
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

# One Fortran module serves all the libraries.
if(TARGET halo::fortran)
  set_property(TARGET halo::fortran APPEND PROPERTY INTERFACE_LINK_LIBRARIES
    "$<TARGET_NAME_IF_EXISTS:halo::mpi>" "$<TARGET_NAME_IF_EXISTS:halo::hdf5>")
endif()
