halo_add_test_program(test_grid test_grid.c)
target_link_libraries(test_grid PRIVATE test_model)
halo_add_test(NAME grid COMMAND test_grid)

# The shared library hides its internal functions, so these link the static one as well.
foreach(name blocks strides)
  halo_add_test_program(test_${name} test_${name}.c)
  target_include_directories(test_${name} PRIVATE "${PROJECT_SOURCE_DIR}/src")
  target_link_libraries(test_${name} PRIVATE halo_static)
  halo_add_test(NAME ${name} COMMAND test_${name})
endforeach()
