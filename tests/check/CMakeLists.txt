find_package(Threads REQUIRED)
set(check "${PROJECT_SOURCE_DIR}/src/check")

add_library(check-fake-nvidia SHARED fake_nvidia.c)
add_library(check-owner SHARED owner.c)
target_link_libraries(check-owner PRIVATE OpenCL::OpenCL)
add_executable(check-opens-loader opens_loader.c)
add_executable(check-scenario scenarios/kernels.c scenarios/memory.c scenarios/order.c
  scenarios/runs.c scenarios/scenario.c scenarios/traffic.c)
halo_embed_kernels(check-scenario scenarios/kernels.cl)
target_link_libraries(check-scenario PRIVATE check-fake-nvidia check-owner OpenCL::OpenCL
  Threads::Threads)

add_executable(test_check_findings test_findings.c)
add_executable(test_check_launcher test_launcher.c)
add_executable(test_check_traffic test_traffic.c) # tests/drivers runs it, on a driver model
target_link_libraries(test_check_traffic PRIVATE test_shell)
add_executable(test_check_model test_model.c
  "${check}/model/clock.c" "${check}/model/region.c" "${check}/model/storage.c")
target_include_directories(test_check_model PRIVATE "${check}")

foreach(target check-fake-nvidia check-opens-loader check-owner check-scenario
    test_check_findings test_check_launcher test_check_model test_check_traffic)
  halo_configure_target(${target})
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
  target_include_directories(${target} SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
endforeach()

# The scenarios leak on purpose.
set(environment "LSAN_OPTIONS=detect_leaks=0" "CHECK=$<TARGET_FILE:halo-check>"
  "SCENARIO=$<TARGET_FILE:check-scenario>" "OPENS_LOADER=$<TARGET_FILE:check-opens-loader>"
  "CMAKE=${CMAKE_COMMAND}" "CHECK_BUILD=${PROJECT_BINARY_DIR}/src/check"
  "BINDIR=${CMAKE_INSTALL_FULL_BINDIR}")
if(MPI_C_FOUND AND MPIEXEC_EXECUTABLE)
  list(APPEND environment "MPIEXEC=${MPIEXEC_EXECUTABLE}" OMPI_ALLOW_RUN_AS_ROOT=1
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_rmaps_base_oversubscribe=1
    OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_oob_tcp_if_include=lo)
endif()

foreach(name findings launcher model)
  target_link_libraries(test_check_${name} PRIVATE test_shell Threads::Threads)
  halo_add_test(NAME check_${name} COMMAND test_check_${name} LABELS check
    ENVIRONMENT ${environment})
endforeach()
