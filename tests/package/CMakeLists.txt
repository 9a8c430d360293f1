# check.sh builds these from outside; here they get the warnings and sanitizers of all tests.
add_executable(frozen_client consumer/client.c)
halo_configure_target(frozen_client)
target_link_libraries(frozen_client PRIVATE halo::halo)
halo_add_checked_test(frozen_client frozen_client 1)

if(TARGET halo::mpi)
  add_executable(frozen_mpi_client consumer/mpi_client.c)
  halo_configure_target(frozen_mpi_client)
  target_link_libraries(frozen_mpi_client PRIVATE halo::mpi)
endif()
