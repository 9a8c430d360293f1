halo_add_test_program(test_channel test_channel.c)
halo_add_exchange_test(channel test_channel)

halo_add_test_program(test_choice test_choice.c)
target_link_libraries(test_choice PRIVATE test_model)
halo_add_checked_test(transport_choice test_choice 1)

# The tests choose their drivers as they go.
halo_add_test_program(test_drivers test_drivers.c)
target_link_libraries(test_drivers PRIVATE test_model test_driver)
if(TARGET halo-check)
  set(checker $<TARGET_FILE:halo-check> --shuffle 1 --)
endif()
halo_add_driver_test(NAME transport_drivers DRIVER amd
  COMMAND ${checker} $<TARGET_FILE:test_drivers>)
halo_add_driver_test(NAME channel.staged.intel DRIVER intel
  COMMAND ${checker} $<TARGET_FILE:test_channel> ENVIRONMENT HALO_TRANSPORT=staged)
halo_add_driver_test(NAME channel.staged.amd.contexts DRIVER amd
  COMMAND ${checker} $<TARGET_FILE:test_channel>
  ENVIRONMENT HALO_TRANSPORT=staged HALO_TEST_CONTEXT_PER_DEVICE=1)
