halo_add_library(halo_mpi context.c gather.c messages.c ranks.c)
add_library(halo::mpi ALIAS halo_mpi)
set_target_properties(halo_mpi PROPERTIES EXPORT_NAME mpi)
target_link_libraries(halo_mpi PUBLIC halo MPI::MPI_C)
