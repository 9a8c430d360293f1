# Fails if a file of 1.0 has changed, or if sizes_client.c leaves out one of its sized structs.
cmake_minimum_required(VERSION 3.21)

function(expect_unchanged path released_hash)
  file(SHA256 "${CMAKE_CURRENT_LIST_DIR}/${path}" hash)
  if(NOT hash STREQUAL released_hash)
    message(SEND_ERROR "${path} is not as it was released")
  endif()
endfunction()

expect_unchanged(release_1_0/halo/halo.h
  011e19bbdd95eec7ff5fc840a1d0a7d33f827e23bb9a7be676f466528bcd5970)
expect_unchanged(release_1_0/halo/halo_mpi.h
  2d7d53584d482fe5cd0f7a5459e9a11d0f42ef7655739f82596f1c30b18b8536)
expect_unchanged(consumer/client.c 12fc5919e210d154f6237ed2a892c814af2b5d83136602e4d552e678af2b9640)
expect_unchanged(consumer/mpi_client.c ddf6abcaf244fab7485fe38923909d45659df613911b4613cdf6309a5c143dfb)

file(READ "${CMAKE_CURRENT_LIST_DIR}/release_1_0/halo/halo.h" header)
file(READ "${CMAKE_CURRENT_LIST_DIR}/consumer/sizes_client.c" client)
string(REGEX MATCHALL "halo_[a-z_]+ {\n +size_t struct_size" structs "${header}")
list(TRANSFORM structs REPLACE " .*" "")
if(NOT "halo_bridge" IN_LIST structs)
  message(FATAL_ERROR "the search for sized structs is broken; it found: ${structs}")
endif()
foreach(struct IN LISTS structs)
  if(NOT client MATCHES "(DESC|INFO)\\(${struct}\\)")
    message(SEND_ERROR "no frozen client uses ${struct}")
  endif()
endforeach()
