# ThreadSanitizer runs the tests labelled `threads`.
foreach(name threads feeders)
  halo_add_test_program(test_${name} test_${name}.c)
  target_link_libraries(test_${name} PRIVATE test_rig)
  halo_add_test(NAME ${name} COMMAND test_${name} LABELS threads)
endforeach()
halo_add_checked_test(feeders.checked test_feeders 1)
if(TARGET halo-check)
  set(checker $<TARGET_FILE:halo-check> --shuffle 1 --)
endif()
halo_add_driver_test(NAME feeders.amd DRIVER amd COMMAND ${checker} $<TARGET_FILE:test_feeders>)

if(APPLE OR WIN32)
  message(STATUS "The linker has no --wrap: call counts and fault injection are skipped")
  return()
endif()

set(shim shim/builds.c shim/commands.c shim/extensions.c shim/objects.c shim/shim.c)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${shim})
set(wrapped "")
foreach(source IN LISTS shim)
  file(READ ${source} text)
  string(REGEX MATCHALL "\nWRAP[A-Z_]*\\([A-Za-z_]+" names "${text}")
  list(TRANSFORM names REPLACE "^.*\\(" "")
  list(APPEND wrapped ${names})
endforeach()
list(TRANSFORM wrapped PREPEND "LINKER:--wrap=" OUTPUT_VARIABLE wrap_options)

add_library(test_shim OBJECT ${shim})
halo_configure_target(test_shim)
target_include_directories(test_shim PUBLIC shim)
target_link_libraries(test_shim PUBLIC test_support)
target_link_options(test_shim INTERFACE ${wrap_options})

# All of the static library goes in, or the shared one that the support code names would serve.
foreach(name calls launches order waits faults destroy soak)
  halo_add_test_program(test_${name} test_${name}.c)
  target_link_libraries(test_${name} PRIVATE test_shim test_rig
    -Wl,--whole-archive halo_static -Wl,--no-whole-archive)
endforeach()
target_sources(test_faults PRIVATE injection.c)

list(JOIN wrapped "," wrapped)
halo_add_test(NAME shim_is_complete COMMAND "${CMAKE_COMMAND}" "-DNM=${CMAKE_NM}"
  "-DLIBRARY=$<TARGET_FILE:halo_static>" "-DWRAPPED=${wrapped}"
  -P "${CMAKE_CURRENT_SOURCE_DIR}/check_wrapped.cmake")
halo_add_test(NAME call_counts COMMAND test_calls ENVIRONMENT HALO_SCHEDULE=shells HALO_THREADS=0)
halo_add_test(NAME launch_counts COMMAND test_launches ENVIRONMENT HALO_THREADS=0)
halo_add_test(NAME command_order COMMAND test_order ENVIRONMENT HALO_SCHEDULE=shells HALO_THREADS=0)
halo_add_test(NAME waits_and_flushes COMMAND test_waits ENVIRONMENT HALO_THREADS=0)
# Waking a thread per core for each tiny command would take most of the time.
halo_add_test(NAME fault_injection COMMAND test_faults
  ENVIRONMENT POCL_MAX_PTHREAD_COUNT=1 POCL_CPU_MAX_CU_COUNT=1)
halo_add_checked_test(destroy_in_flight test_destroy 1)

# Outside the default run: ctest -C soak -R soak
add_test(NAME soak CONFIGURATIONS soak COMMAND test_soak)
set_tests_properties(soak PROPERTIES TIMEOUT 1800 ENVIRONMENT "${HALO_TEST_ENVIRONMENT}")
