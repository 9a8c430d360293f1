# The self-test goes on after a transport that hangs or crashes, and keeps to its time limit.
include("${CMAKE_CURRENT_LIST_DIR}/expect.cmake")
set(ENV{HALO_DEVICES} 0)

run(1 "${BROKEN_INFO}" --self-test --json --time-limit 60)
find_rows(1 transport migrate verdict failed note "0 -> 0: hung for 15 s")
find_rows(1 transport copy verdict failed)
expect(row_note MATCHES "^0 -> 0: crashed")
find_rows(1 transport staged verdict right)
find_rows(1 transport auto verdict right)
find_rows(1 kind conclusion faults 2 untried 0)
expect(row_recommended MATCHES "^HALO_TRANSPORT=(staged|mapped)$")

run(1 "${BROKEN_INFO}" --self-test --time-limit 5)
expect(out MATCHES "Recommended: nothing[^\n]*\nTime ran out before 6 of")
