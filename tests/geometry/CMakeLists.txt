halo_add_test_program(test_grid test_grid.c)
target_link_libraries(test_grid PRIVATE test_model)
halo_add_test(NAME grid COMMAND test_grid)

# The shared library hides its internal functions, so this links the static one as well.
halo_add_test_program(test_blocks test_blocks.c)
target_include_directories(test_blocks PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(test_blocks PRIVATE halo_static)
halo_add_test(NAME blocks COMMAND test_blocks)
