find_package(Threads REQUIRED)

add_library(test_rig STATIC rig/checks.c rig/function.c rig/mailbox.c rig/model.c
  rig/random_scenario.c rig/rig.c rig/scenario.c)
halo_configure_target(test_rig)
halo_embed_kernels(test_rig rig/kernels.cl rig/plain.cl)
target_include_directories(test_rig PUBLIC rig)
target_link_libraries(test_rig PUBLIC test_support Threads::Threads)

foreach(name random steps kernels deep replay bridge caller timeline bad_input cells mistakes styles
    functions levels aliases choice probes)
  halo_add_test_program(test_loop_${name} test_${name}.c)
  target_link_libraries(test_loop_${name} PRIVATE test_rig)
endforeach()

halo_add_exchange_test(loop_random test_loop_random)
halo_add_checked_test(loop_random.tiles test_loop_random 8 HALO_TILE=2x2x2 HALO_TEST_CASES=6)
halo_add_checked_test(loop_steps test_loop_steps 1 HALO_TRANSPORT=migrate)
halo_add_checked_test(loop_kernels test_loop_kernels 2 HALO_TRANSPORT=staged)
halo_add_checked_test(loop_deep test_loop_deep 3 HALO_TRANSPORT=copy)
halo_add_checked_test(loop_replay test_loop_replay 4 HALO_TRANSPORT=migrate)
halo_add_checked_test(loop_bridge test_loop_bridge 5 HALO_TRANSPORT=mapped)
halo_add_checked_test(loop_bad_input test_loop_bad_input 6 HALO_TRANSPORT=copy)
halo_add_checked_test(loop_timeline test_loop_timeline 7 HALO_SCHEDULE=shells)
halo_add_checked_test(loop_caller test_loop_caller 8 HALO_TRANSPORT=copy)
halo_add_checked_test(loop_cells test_loop_cells 9 HALO_TRANSPORT=staged)
halo_add_checked_test(loop_mistakes test_loop_mistakes 10 HALO_TRANSPORT=copy)
halo_add_checked_test(loop_styles test_loop_styles 11 HALO_TRANSPORT=staged)
halo_add_checked_test(loop_functions test_loop_functions 12 HALO_TRANSPORT=staged)
halo_add_checked_test(loop_levels test_loop_levels 13 HALO_TRANSPORT=migrate)
halo_add_checked_test(loop_aliases test_loop_aliases 15 HALO_TRANSPORT=staged)
halo_add_checked_test(loop_probes test_loop_probes 19 HALO_TRANSPORT=staged)
halo_add_checked_test(loop_probes.slabs test_loop_probes 20 HALO_TRANSPORT=migrate
  HALO_SCHEDULE=slabs)
halo_add_driver_test(NAME loop_choice DRIVER nvidia COMMAND test_loop_choice
  ENVIRONMENT HALO_SCHEDULE=auto)

halo_add_test(NAME loop_trace COMMAND "${CMAKE_COMMAND}" -DTRACE=trace.json
  -P "${CMAKE_CURRENT_SOURCE_DIR}/check_trace.cmake")
set_tests_properties(loop_timeline PROPERTIES FIXTURES_SETUP trace)
set_tests_properties(loop_trace PROPERTIES FIXTURES_REQUIRED trace)

halo_add_test_program(test_loop_signature test_signature.c)
halo_embed_kernels(test_loop_signature signatures.cl)
halo_add_test(NAME loop_signature COMMAND test_loop_signature)

add_library(test_defaults STATIC defaults.c)
halo_configure_target(test_defaults)
halo_embed_kernels(test_defaults defaults.cl)
target_link_libraries(test_defaults PUBLIC test_support m)
foreach(name defaults default_walls)
  halo_add_test_program(test_loop_${name} test_${name}.c)
  target_link_libraries(test_loop_${name} PRIVATE test_defaults)
  halo_add_checked_test(loop_${name} test_loop_${name} 16 HALO_TRANSPORT=staged
    HALO_SCHEDULE=shells)
endforeach()

halo_add_test_program(test_loop_generated test_generated.c)
halo_embed_kernels(test_loop_generated generated.cl)
target_link_libraries(test_loop_generated PRIVATE m)
halo_add_checked_test(loop_generated test_loop_generated 18 HALO_TRANSPORT=staged)

halo_add_test_program(test_loop_walls test_walls.c)
halo_embed_kernels(test_loop_walls walls.cl)
target_link_libraries(test_loop_walls PRIVATE test_model)
halo_add_checked_test(loop_walls test_loop_walls 14 HALO_SCHEDULE=shells)

halo_add_test_program(test_loop_front_ends test_front_ends.c)
halo_embed_kernels(test_loop_front_ends front_ends.cl)
halo_add_checked_test(loop_front_ends test_loop_front_ends 21 HALO_SCHEDULE=shells)
