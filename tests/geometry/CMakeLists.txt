halo_add_test_program(test_grid test_grid.c)
target_link_libraries(test_grid PRIVATE test_model)
halo_add_test(NAME grid COMMAND test_grid)
