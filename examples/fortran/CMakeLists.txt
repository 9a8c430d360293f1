add_executable(heat_fortran heat.f90)
target_link_libraries(heat_fortran PRIVATE halo::fortran)
halo_configure_fortran_target(heat_fortran)
