# The frozen clients, compiled against their release's headers and run on today's shared libraries.
# check.sh builds client.c and mpi_client.c against today's headers too.
function(add_frozen_client target release source library)
  add_executable(${target} consumer/${source})
  halo_configure_target(${target})
  target_compile_definitions(${target} PRIVATE _DEFAULT_SOURCE ${ARGN})
  target_include_directories(${target} BEFORE PRIVATE release_${release})
  target_link_libraries(${target} PRIVATE ${library})
endfunction()

add_frozen_client(frozen_client 1_0 client.c halo::halo)
add_frozen_client(frozen_sizes_client 1_0 sizes_client.c halo::halo)
add_frozen_client(frozen_1_1_client 1_1 client_1_1.c halo::halo)
halo_add_checked_test(frozen_client frozen_client 1)
halo_add_checked_test(frozen_sizes_client frozen_sizes_client 2)
halo_add_checked_test(frozen_1_1_client frozen_1_1_client 3)
halo_add_test(NAME frozen_files COMMAND "${CMAKE_COMMAND}" -P
  "${CMAKE_CURRENT_SOURCE_DIR}/check_frozen.cmake")

if(TARGET halo::hdf5)
  add_frozen_client(frozen_1_1_hdf5_client 1_1 client_1_1.c halo::hdf5 WITH_HDF5)
  halo_add_checked_test(frozen_1_1_hdf5_client frozen_1_1_hdf5_client 4)
endif()

if(TARGET halo::mpi)
  add_frozen_client(frozen_mpi_client 1_0 mpi_client.c halo::mpi)
  add_frozen_client(frozen_mpi_sizes_client 1_0 sizes_client.c halo::mpi WITH_MPI)
  add_frozen_client(frozen_1_1_mpi_client 1_1 client_1_1.c halo::mpi WITH_MPI)
  # An MPI program on its own needs no launcher, daemon or network. Open MPI leaks.
  foreach(client frozen_mpi_client frozen_mpi_sizes_client frozen_1_1_mpi_client)
    halo_add_test(NAME ${client} COMMAND ${client} LABELS mpi ENVIRONMENT LSAN_OPTIONS=detect_leaks=0
      OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self)
  endforeach()
endif()
