# Checks that libhalo, as a subproject, brings its libraries and nothing else.

function(describe_settings result)
  set(text "")
  foreach(name BUILD_SHARED_LIBS BUILD_TESTING CMAKE_BUILD_TYPE CMAKE_${LANGUAGE}_FLAGS
      CMAKE_C_STANDARD CMAKE_C_VISIBILITY_PRESET CMAKE_EXE_LINKER_FLAGS CMAKE_INSTALL_RPATH
      CMAKE_EXPORT_COMPILE_COMMANDS CMAKE_MODULE_PATH CMAKE_POSITION_INDEPENDENT_CODE
      CMAKE_RUNTIME_OUTPUT_DIRECTORY CMAKE_LIBRARY_OUTPUT_DIRECTORY CPACK_GENERATOR)
    string(APPEND text "${name}=${${name}}\n")
  endforeach()
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

function(expect_only_libraries folder)
  get_directory_property(tests DIRECTORY "${folder}" TESTS)
  if(tests)
    message(SEND_ERROR "libhalo added the tests ${tests}")
  endif()
  get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    if(NOT target MATCHES "^halo(_mpi|_hdf5)?(_static|_objects)?$")
      message(SEND_ERROR "libhalo added the target ${target}")
    endif()
    foreach(property COMPILE_OPTIONS COMPILE_DEFINITIONS COMPILE_FEATURES LINK_OPTIONS)
      get_target_property(flags ${target} INTERFACE_${property})
      # The static library's threads must be linked by its user.
      if(flags AND NOT "${target} ${property} ${flags}" STREQUAL "halo_static LINK_OPTIONS -pthread")
        message(SEND_ERROR "${target} passes on ${flags}")
      endif()
    endforeach()
  endforeach()
  get_directory_property(children DIRECTORY "${folder}" SUBDIRECTORIES)
  foreach(child IN LISTS children)
    expect_only_libraries("${child}")
  endforeach()
endfunction()

function(expect_no_leaks before folder)
  describe_settings(after)
  if(NOT after STREQUAL before)
    message(SEND_ERROR "libhalo changed these settings:\n${before}\nto:\n${after}")
  endif()
  expect_only_libraries("${folder}")
endfunction()
