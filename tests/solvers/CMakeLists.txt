add_executable(test_solvers test_solvers.c ../check/shell.c)
halo_configure_target(test_solvers)
target_compile_definitions(test_solvers PRIVATE _POSIX_C_SOURCE=200809L)
target_include_directories(test_solvers PRIVATE ../check)
target_link_libraries(test_solvers PRIVATE cmocka)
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
