add_library(heat_solver OBJECT heat.c)
halo_embed_kernels(heat_solver diffuse.cl)
halo_configure_target(heat_solver)
target_link_libraries(heat_solver PUBLIC example_common)

add_executable(heat)
target_link_libraries(heat PRIVATE heat_solver)
# The same program, under a name that exists only where it can run on several ranks.
if(TARGET halo_mpi)
  add_executable(heat_mpi)
  target_link_libraries(heat_mpi PRIVATE heat_solver)
endif()
