find_package(Threads REQUIRED)

halo_add_test_program(test_context test_context.c)
target_link_libraries(test_context PRIVATE Threads::Threads)
halo_add_checked_test(context test_context 1)

halo_add_test_program(test_selection test_selection.c)
target_link_libraries(test_selection PRIVATE test_model)
halo_add_checked_test(device_selection test_selection 1)

halo_add_test_program(test_trace test_trace.c)
halo_add_test(NAME trace_file COMMAND test_trace)

set(no_vendors "${CMAKE_CURRENT_BINARY_DIR}/no_vendors")
file(MAKE_DIRECTORY "${no_vendors}")
halo_add_test_program(test_no_platform test_no_platform.c)
halo_add_test(NAME no_platform COMMAND test_no_platform
  ENVIRONMENT "OCL_ICD_VENDORS=${no_vendors}" OCL_ICD_FILENAMES=)
