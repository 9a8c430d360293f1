# A project that holds libhalo as a subproject, and links just the targets in LINK.
cmake_minimum_required(VERSION 3.21)
project(parent LANGUAGES C Fortran)
add_subdirectory(../../.. halo)
add_executable(client ../consumer/client.c)
target_compile_definitions(client PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(client PRIVATE ${LINK})
