function(add_fortran_program target)
  add_executable(${target} ${ARGN})
  halo_configure_fortran_target(${target})
  target_link_libraries(${target} PRIVATE fortran_checks)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
endfunction()

add_library(fortran_checks STATIC checks.f90)
halo_configure_fortran_target(fortran_checks)
target_include_directories(fortran_checks INTERFACE
  "$<TARGET_PROPERTY:fortran_checks,Fortran_MODULE_DIRECTORY>")
target_link_libraries(fortran_checks PUBLIC halo::fortran)
# Optimising the tests would only take time.
if(CMAKE_Fortran_COMPILER_ID STREQUAL "GNU")
  target_compile_options(fortran_checks PUBLIC $<$<COMPILE_LANGUAGE:Fortran>:-O0>)
endif()

file(GLOB headers CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/include/halo/*.h")
file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/src/fortran/*.f90*")
set(script "${CMAKE_CURRENT_SOURCE_DIR}/headers.awk")
halo_add_test(NAME fortran_complete COMMAND "${HALO_AWK}" -f "${script}" ${headers} ${sources})
foreach(language c f90)
  add_custom_command(OUTPUT facts.${language} DEPENDS "${script}" ${headers} VERBATIM
    COMMAND "${HALO_AWK}" -v language=${language} -v output=facts.${language} -f "${script}"
      ${headers})
  add_fortran_program(fortran_facts_${language} facts.${language})
endforeach()
halo_configure_target(fortran_facts_c)
halo_add_test(NAME fortran_layout COMMAND sh -ec
  "./fortran_facts_c >facts.txt && test -s facts.txt && ./fortran_facts_f90 | diff facts.txt -")

add_fortran_program(test_fortran test_binding.f90 channels.f90 fields.f90 grids.f90 kernels.f90
  loops.f90 plans.f90)
halo_add_checked_test(fortran_binding test_fortran 1)
halo_add_test(NAME fortran_stops COMMAND sh -c
  "! ./test_fortran mistake 2>stop.txt && grep '^halo_grid_create: .*split' stop.txt")

if(TARGET heat_fortran)
  halo_add_test(NAME fortran_heat LABELS examples COMMAND sh -c "rm -f heat.raw && \"$0\" && \
\"$1\" --size 300x300 --periodic x --steps 1000 --output c.raw && cmp c.raw heat.raw"
    $<TARGET_FILE:heat_fortran> $<TARGET_FILE:heat>)
endif()

if(TARGET halo_hdf5)
  add_fortran_program(test_fortran_hdf5 test_hdf5.f90)
  halo_add_test(NAME fortran_hdf5 COMMAND test_fortran_hdf5)
  add_fortran_program(test_fortran_restart test_restart.f90)
  halo_add_test(NAME fortran_restart COMMAND test_fortran_restart)
endif()

if(COMMAND halo_add_mpi_test)
  find_package(MPI QUIET COMPONENTS Fortran)
  if(MPI_Fortran_HAVE_F08_MODULE)
    add_fortran_program(test_fortran_ranks test_ranks.f90)
    target_link_libraries(test_fortran_ranks PRIVATE MPI::MPI_Fortran)
    halo_add_mpi_test(NAME fortran_3_ranks
      COMMAND "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG} 3 $<TARGET_FILE:test_fortran_ranks>)
    if(TARGET halo_hdf5)
      add_fortran_program(test_fortran_refusals test_refusals.f90)
      target_link_libraries(test_fortran_refusals PRIVATE MPI::MPI_Fortran)
      halo_add_mpi_test(NAME fortran_refusals COMMAND "${MPIEXEC_EXECUTABLE}"
        ${MPIEXEC_NUMPROC_FLAG} 2 $<TARGET_FILE:test_fortran_refusals>)
    endif()
  else()
    message(STATUS "mpi_f08 not found: the Fortran test on several ranks is skipped")
  endif()
endif()
