add_executable(test_solvers test_solvers.c)
halo_configure_target(test_solvers)
target_link_libraries(test_solvers PRIVATE test_shell)
set_target_properties(test_solvers PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

set(checker "")
if(TARGET halo-check)
  set(checker "CHECK=$<TARGET_FILE:halo-check>")
endif()
foreach(solver lbm fdtd poisson mesh)
  halo_add_test(NAME solvers.${solver} COMMAND test_solvers "${solver}_*"
    ENVIRONMENT "SOLVER=$<TARGET_FILE:${solver}>" ${checker})
endforeach()
