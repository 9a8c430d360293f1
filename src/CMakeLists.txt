if(HALO_BUILD_TOOLS AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_subdirectory(check)
endif()
