add_executable(test_solvers test_solvers.c shock_tube.c)
halo_configure_target(test_solvers)
target_link_libraries(test_solvers PRIVATE test_shell m)
set_target_properties(test_solvers PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

set(checker "")
if(TARGET halo-check)
  set(checker "CHECK=$<TARGET_FILE:halo-check>")
endif()
foreach(solver euler poisson lbm fdtd retrofit mesh)
  set(test NAME solvers.${solver} COMMAND test_solvers "${solver}_*"
    ENVIRONMENT "SOLVER=$<TARGET_FILE:${solver}>" ${checker})
  if(COMMAND halo_add_mpi_test AND solver MATCHES "euler|poisson")
    halo_add_mpi_test(${test})
  else()
    halo_add_test(${test})
  endif()
endforeach()
