# A project outside libhalo that has no language but Fortran. check.sh copies the sources here.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES Fortran)
enable_testing()

# Imported targets belong to the folder that finds them, so this one's components stay its own.
add_subdirectory(components)

find_package(halo 1.1 REQUIRED)
add_executable(heat heat.f90)
target_link_libraries(heat PRIVATE halo::fortran)
add_test(NAME heat COMMAND heat)
