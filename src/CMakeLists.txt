# A folder uses only those listed before it.
halo_add_library(halo
  base/memory.c base/sized.c base/status.c base/system.c
  geometry/box.c geometry/partition.c geometry/pattern.c geometry/preview.c geometry/split.c
  device/buffer.c device/context.c device/device.c device/kernel.c device/parts.c
  device/processes.c device/profile.c device/program.c device/queue.c device/replay.c
  device/select.c device/trace.c
  transport/bridged.c transport/channel.c transport/choose.c transport/copy.c transport/mapped.c
  transport/migrate.c transport/public_channel.c transport/staged.c transport/staging.c
  transport/trial.c
  exchange/accumulate.c exchange/aliasing.c exchange/batch.c exchange/compile.c
  exchange/explicit_transfers.c exchange/field.c exchange/fill.c exchange/grid.c
  exchange/grid_transfers.c exchange/host_io.c exchange/layout.c exchange/move.c exchange/plan.c
  exchange/plan_run.c exchange/reduction.c
  loop/deep.c loop/launch.c loop/loop.c loop/run.c loop/schedule.c loop/user_kernel.c)
add_library(halo::halo ALIAS halo)
add_library(halo::halo_static ALIAS halo_static)
target_include_directories(halo_objects PRIVATE .)
halo_embed_kernels(halo_objects transport/trial.cl exchange/pack.cl exchange/reduce.cl loop/prelude.cl)

if(HALO_WITH_MPI AND MPI_C_FOUND)
  add_subdirectory(mpi)
endif()
if(HALO_BUILD_TOOLS)
  add_subdirectory(tools)
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    add_subdirectory(check)
  endif()
endif()
