add_library(heat_reference STATIC reference.c)
target_include_directories(heat_reference PUBLIC .)
target_link_libraries(heat_reference PUBLIC test_shell m)
halo_configure_target(heat_reference)

set(environment "BIN=$<TARGET_FILE_DIR:heat>")
if(TARGET halo-check)
  list(APPEND environment "CHECK=$<TARGET_FILE:halo-check>")
endif()

set(names heat heat_arguments boundary_buffers pictures)
if(TARGET heat_mpi AND MPIEXEC_EXECUTABLE)
  list(APPEND names heat_mpi)
endif()
foreach(name IN LISTS names)
  halo_add_test_program(test_${name} test_${name}.c)
  target_link_libraries(test_${name} PRIVATE heat_reference)
  if(name STREQUAL heat_mpi)
    halo_add_mpi_test(NAME example_${name} COMMAND test_${name} ENVIRONMENT ${environment})
  else()
    halo_add_test(NAME example_${name} COMMAND test_${name} LABELS examples
      ENVIRONMENT ${environment})
  endif()
endforeach()

find_package(PNG 1.6 QUIET)
if(PNG_FOUND)
  target_compile_definitions(test_pictures PRIVATE HAS_PNG)
  target_link_libraries(test_pictures PRIVATE PNG::PNG)
endif()

# The tutorial compares itself with its single-device version.
halo_add_checked_test(example_tutorial tutorial 1)
set_tests_properties(example_tutorial PROPERTIES LABELS examples)
