if(NOT TARGET halo)
  return()
endif()
add_subdirectory(common)
