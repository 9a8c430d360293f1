add_executable(tutorial main.c single.c ported.c)
halo_embed_kernels(tutorial single.cl ported.cl)
target_link_libraries(tutorial PRIVATE example_common)
halo_configure_target(tutorial)
