# These use the library's private headers, and no device.
foreach(name schedules reordering)
  halo_add_test_program(test_${name} test_${name}.c sketch.c)
  target_include_directories(test_${name} PRIVATE "${PROJECT_SOURCE_DIR}/src")
  target_link_libraries(test_${name} PRIVATE halo_static)
  halo_add_test(NAME graph_${name} COMMAND test_${name} ENVIRONMENT OCL_ICD_VENDORS=/nowhere/)
endforeach()
