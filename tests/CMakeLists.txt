find_path(CMOCKA_INCLUDE_DIR cmocka.h)
find_library(CMOCKA_LIBRARY cmocka)
if(NOT CMOCKA_INCLUDE_DIR OR NOT CMOCKA_LIBRARY)
  message(STATUS "CMocka not found: the tests are skipped")
  return()
endif()
add_library(cmocka INTERFACE)
target_include_directories(cmocka SYSTEM INTERFACE "${CMOCKA_INCLUDE_DIR}")
target_link_libraries(cmocka INTERFACE "${CMOCKA_LIBRARY}")

# Four PoCL devices, whatever this PoCL calls its threaded driver, and one build per kernel.
set(HALO_TEST_ENVIRONMENT "POCL_DEVICES=pthread pthread pthread pthread"
  "POCL_WORK_GROUP_SPECIALIZATION=0")

# halo_add_test(NAME name COMMAND ... [LABELS ...] [ENVIRONMENT ...]); exit status 77 is a skip.
function(halo_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 test "" "NAME" "COMMAND;LABELS;ENVIRONMENT")
  add_test(NAME ${test_NAME} COMMAND ${test_COMMAND})
  set_tests_properties(${test_NAME} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300
    LABELS "${test_LABELS}" ENVIRONMENT "${HALO_TEST_ENVIRONMENT};${test_ENVIRONMENT}")
endfunction()

# halo_add_test_program(target sources...): a CMocka program that includes "support.h".
function(halo_add_test_program target)
  add_executable(${target} ${ARGN})
  halo_configure_target(${target})
  target_compile_definitions(${target} PRIVATE _POSIX_C_SOURCE=200809L)
  target_link_libraries(${target} PRIVATE test_support)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
endfunction()

# halo_add_checked_test(name target seed [VARIABLE=value ...]) runs a program under halo-check
# where that is built, since CPU devices give right results even when a wait is missing. An odd
# seed gives its loops feeder threads, and an even one none.
function(halo_add_checked_test name target seed)
  set(checker "")
  if(TARGET halo-check)
    set(checker $<TARGET_FILE:halo-check> --shuffle ${seed} --)
  endif()
  math(EXPR threads "${seed} % 2")
  halo_add_test(NAME ${name} COMMAND ${checker} $<TARGET_FILE:${target}>
    ENVIRONMENT HALO_TEST_SEED=${seed} HALO_THREADS=${threads} ${ARGN})
endfunction()

# halo_add_exchange_test(name target) adds a checked test per transport, each with its own seed.
function(halo_add_exchange_test name target)
  set(seed 0)
  foreach(transport migrate staged mapped copy auto)
    math(EXPR seed "${seed} + 1")
    halo_add_checked_test(${name}.${transport} ${target} ${seed} HALO_TRANSPORT=${transport})
  endforeach()
  foreach(transport staged mapped)
    math(EXPR seed "${seed} + 1")
    halo_add_checked_test(${name}.${transport}.contexts ${target} ${seed}
      HALO_TRANSPORT=${transport} HALO_CONTEXT_PER_DEVICE=1)
  endforeach()
endfunction()

add_library(test_shell STATIC shell/shell.c)
halo_configure_target(test_shell)
target_compile_definitions(test_shell PUBLIC _POSIX_C_SOURCE=200809L)
target_include_directories(test_shell PUBLIC shell)
target_link_libraries(test_shell PUBLIC cmocka)

if(TARGET halo-check)
  add_subdirectory(check)
endif()
if(NOT TARGET halo::halo)
  return()
endif()
add_subdirectory(support)
add_subdirectory(drivers)
add_subdirectory(package)
add_subdirectory(loop)
add_subdirectory(robustness)
if(TARGET halo-bench)
  add_subdirectory(tools)
endif()
if(TARGET halo_mpi AND MPIEXEC_EXECUTABLE)
  add_subdirectory(mpi)
endif()
if(TARGET heat)
  add_subdirectory(examples)
endif()
if(TARGET lbm)
  add_subdirectory(solvers)
endif()
if(TARGET halo_fortran)
  add_subdirectory(fortran)
endif()
add_subdirectory(geometry)
add_subdirectory(graph)
add_subdirectory(context)
add_subdirectory(transport)
add_subdirectory(exchange)
add_subdirectory(reduce)
if(TARGET halo_hdf5)
  add_subdirectory(hdf5)
endif()
if(TARGET python)
  add_subdirectory(python)
endif()

get_directory_property(folders DIRECTORY ../src DEFINITION folders)
add_test(NAME layers COMMAND "${CMAKE_COMMAND}" "-DNM=${CMAKE_NM}" "-DFOLDERS=${folders}"
  "-DSOURCE=${PROJECT_SOURCE_DIR}/src" "-DOBJECTS=$<TARGET_OBJECTS:halo_objects>"
  -P "${CMAKE_CURRENT_SOURCE_DIR}/layers.cmake")
