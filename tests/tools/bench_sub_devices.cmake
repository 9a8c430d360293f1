include("${CMAKE_CURRENT_LIST_DIR}/expect.cmake")

execute_process(COMMAND "${BENCH}" ${quick} --json --sub-devices --parts 1,2 --size 12
  --methods compute,libhalo --transport migrate,staged
  RESULT_VARIABLE status OUTPUT_VARIABLE out ERROR_VARIABLE err)
if(err MATCHES "needs a CPU device|divides into at most [01],")
  message(STATUS "Skipped: ${err}")
  return()
endif()
expect(status EQUAL 0)
find_rows(2 method compute)
# One part wraps round by itself; two really send.
find_rows(2 method libhalo parts 1 sent_bytes 0)
find_rows(1 method libhalo parts 2 transport migrate)
expect(row_sent_bytes GREATER_EQUAL 2304)
