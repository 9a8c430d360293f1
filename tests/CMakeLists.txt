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

if(TARGET halo-check)
  add_subdirectory(check)
endif()
