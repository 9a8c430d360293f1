find_program(HALO_TEST_PYTHON python3 HINTS /usr/bin DOC "The Python that runs the tests")
set(pytest "${HALO_TEST_PYTHON}" -B "${CMAKE_CURRENT_SOURCE_DIR}/main.py")
if(NOT HALO_TEST_PYTHON)
  set(pytest sh -c "echo skipped: there is no python3 && exit 77")
endif()
set(environment "PYTHONPATH=${PROJECT_BINARY_DIR}/python" "CC=${CMAKE_C_COMPILER}"
  "OPENCL_INCLUDE=${OpenCL_INCLUDE_DIR}" PYOPENCL_NO_CACHE=1 PYTHONMALLOC=debug)

halo_add_test(NAME python COMMAND ${pytest} . ENVIRONMENT ${environment})
# The longest test starts first, so that it does not end up running alone.
set_tests_properties(python PROPERTIES COST 100)
if(TARGET halo-check)
  halo_add_test(NAME python.checked ENVIRONMENT ${environment} HALO_THREADS=1
    COMMAND $<TARGET_FILE:halo-check> --shuffle 1 -- ${pytest} test_pyopencl.py)
endif()
if(COMMAND halo_add_mpi_test)
  halo_add_mpi_test(NAME python.mpi ENVIRONMENT ${environment}
    COMMAND "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG} 2 ${pytest} -x ranks.py)
endif()
