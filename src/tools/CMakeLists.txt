add_library(halo-tools STATIC common/copy.c common/json.c common/opencl.c common/parse.c
  common/tool.c)
halo_configure_target(halo-tools)
halo_embed_kernels(halo-tools common/copy.cl)
target_compile_definitions(halo-tools PRIVATE _POSIX_C_SOURCE=200809L)
target_include_directories(halo-tools PUBLIC .)
target_link_libraries(halo-tools PUBLIC halo::halo OpenCL::OpenCL)

file(GLOB sources CONFIGURE_DEPENDS bench/*.c)
file(GLOB kernels CONFIGURE_DEPENDS bench/*.cl)
list(FILTER sources EXCLUDE REGEX "mpi\\.c$")
add_executable(halo-bench ${sources})
halo_embed_kernels(halo-bench ${kernels})
target_link_options(halo-bench PRIVATE -pthread)
if(TARGET halo_mpi)
  target_sources(halo-bench PRIVATE bench/mpi.c)
  target_link_libraries(halo-bench PRIVATE halo_mpi MPI::MPI_C)
else()
  target_sources(halo-bench PRIVATE bench/no_mpi.c)
endif()

add_executable(halo-info info/devices.c info/main.c info/pairs.c info/preview.c info/probe.c
  info/self_test.c info/step.c info/transfers.c info/verdict.c info/worker.c)
halo_embed_kernels(halo-info info/step.cl)
target_compile_definitions(halo-info PRIVATE _DEFAULT_SOURCE)

file(RELATIVE_PATH libraries "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
foreach(target halo-bench halo-info)
  halo_configure_target(${target})
  target_link_libraries(${target} PRIVATE halo-tools)
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH
    "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/${libraries}")
  install(TARGETS ${target} RUNTIME DESTINATION "${CMAKE_INSTALL_BINDIR}")
endforeach()
