# Fails if a released file has changed, or if the frozen clients leave out a function added in
# 1.1, or a sized struct.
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
expect_unchanged(consumer/client_1_1.c 6dd0454d8740bde5ded93531e2f4cbdac0e462bc65b5acc9822beea3e4cf8ba4)

# The files that match the patterns, joined in the order of their names.
function(read_all variable)
  list(TRANSFORM ARGN PREPEND "${CMAKE_CURRENT_LIST_DIR}/")
  file(GLOB paths ${ARGN})
  set(all "")
  foreach(path IN LISTS paths)
    file(READ "${path}" text)
    string(APPEND all "${text}")
  endforeach()
  set(${variable} "${all}" PARENT_SCOPE)
endfunction()

read_all(headers release_1_1/halo/*.h)
string(SHA256 hash "${headers}")
if(NOT hash STREQUAL 9b7ee36abffa160c51084bad284658cd0662b7a4bba97e7b418228e0a59878f3)
  message(SEND_ERROR "release_1_1 is not as it was released")
endif()

read_all(clients consumer/sizes_client.c consumer/client_1_1.c)
string(REGEX MATCHALL "halo_[a-z0-9_]+ {\n +size_t struct_size" structs "${headers}")
list(TRANSFORM structs REPLACE " .*" "")
if(NOT "halo_bridge" IN_LIST structs)
  message(FATAL_ERROR "the search for sized structs is broken; it found: ${structs}")
endif()
# This one is the library's own memory.
list(REMOVE_ITEM structs halo_call)
foreach(struct IN LISTS structs)
  if(NOT clients MATCHES "(DESC|INFO)\\(${struct}\\)")
    message(SEND_ERROR "no frozen client uses ${struct}")
  endif()
endforeach()

read_all(old_headers release_1_0/halo/*.h)
string(REGEX MATCHALL "\nHALO_API [^(]+" functions "${headers}")
list(TRANSFORM functions REPLACE ".*[ *]" "")
if(NOT "halo_hdf5_load" IN_LIST functions)
  message(FATAL_ERROR "the search for functions is broken; it found: ${functions}")
endif()
foreach(name IN LISTS functions)
  if(NOT old_headers MATCHES "${name}\\(" AND NOT clients MATCHES "${name}\\(")
    message(SEND_ERROR "no frozen client calls ${name}")
  endif()
endforeach()
