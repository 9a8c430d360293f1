! The binding refuses rank 1's arguments to each collective call. All ranks fail, and can go on.
program test_refusals
  use checks
  use mpi_f08
  implicit none
  character(*), parameter :: shift = 'v(0) = u(-1); halo_contribute(most, u(0));'
  type(halo_context) :: context
  type(halo_grid) :: grid, coarse
  type(halo_field) :: u, v, pair(2)
  type(halo_plan) :: plan
  type(halo_loop) :: loop
  type(halo_probe) :: probe
  type(halo_reduction) :: most
  type(halo_hdf5_writer) :: writer
  type(halo_hdf5_field) :: saved(1)
  type(halo_arg) :: args(3)
  real(real32) :: values(8), rows(1, 2), total
  integer :: rank, provided, ierror, one, i

  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  one = merge(-1, 1, rank == 1)

  call halo_mpi_context_create(context, MPI_COMM_WORLD, part_count=one, ierror=ierror)
  call check_all_fail('part_count is negative', 'parts')
  call halo_mpi_context_create(context, MPI_COMM_WORLD, part_count=1)
  call halo_grid_create(grid, context, [8 * one], ierror=ierror)
  call check_all_fail('size has a negative entry')
  call halo_grid_create(grid, context, [8], periodic=[.true.])
  call halo_grid_coarsen(coarse, grid, [2 * one], ierror=ierror)
  call check_all_fail('factor has a negative entry')
  call halo_field_create(u, halo_grid(grid%ptr, context=context%ptr), HALO_FLOAT32, ghost=one, &
                         ierror=ierror)
  call check_all_fail('ghost is negative')
  call halo_field_create(u, grid, HALO_FLOAT32, ghost=1)
  call halo_field_create(v, grid, HALO_FLOAT32, ghost=1)
  values = [(i, i = 1, 8)]
  call halo_field_write(u, values)

  call halo_plan_create(plan, [u], reverse=min(one, 0), ierror=ierror)
  call check_all_fail('reverse is negative')
  call halo_plan_create(plan, [u])
  call halo_loop_create(loop, grid, exchange_every=one, ierror=ierror)
  call check_all_fail('exchange_every is negative')
  call halo_loop_create(loop, grid)
  pair = [u, v]
  call halo_loop_add_exchange(loop, plan, pair(:1 + rank), ierror=ierror)
  call check_all_fail('fields has the size 2')
  call halo_loop_add_exchange(loop, plan)
  call halo_reduction_create(most, context)
  args = [halo_arg(HALO_ARG_READ, u), halo_arg(HALO_ARG_WRITE, v), halo_arg(HALO_ARG_MAX, most)]
  call halo_loop_add_kernel(loop, args=args, stencil=shift, names='u, v, most', radius=one, &
                            ierror=ierror)
  call check_all_fail('radius is negative')
  call halo_loop_add_kernel(loop, args=args, stencil=shift, names='u, v, most')
  call halo_loop_add_swap(loop, u, v)
  call halo_probe_create(probe, loop, u, reshape([1], [1, 1]), every=one, ierror=ierror)
  call check_all_fail('every is negative')
  call halo_probe_create(probe, loop, u, reshape([1], [1, 1]))
  call halo_loop_set_steps(loop, int(one, int64), ierror=ierror)
  call check_all_fail('steps is negative')
  call halo_loop_run_until(loop, 2, most, 0.0_real64, lag=one, ierror=ierror)
  call check_all_fail('lag is negative')
  call halo_loop_run(loop, 2)
  call halo_probe_read(probe, rows(:, :2 - rank), ierror=ierror)
  call check_all_fail('values has the shape')

  call halo_field_reduce(u, HALO_OP_SUM, total, components=[one], ierror=ierror)
  call check_all_fail('components', 'result')
  call halo_reduction_begin(most, u, HALO_OP_SUM)
  if (rank == 0) call halo_reduction_end(most, total, ierror=ierror)
  if (rank == 1) call halo_reduction_end(most, i, ierror=ierror)
  call check_all_fail('result must be real', 'result')

  saved = [halo_hdf5_field('u', u)]
  call halo_hdf5_writer_create(writer, saved, bytes_per_part=one * 4096_int64, ierror=ierror)
  call check_all_fail('bytes_per_part is negative')
  call halo_hdf5_writer_create(writer, saved)
  call halo_hdf5_save(writer, 'refusals.h5', 0_int64)
  call halo_hdf5_save(writer, 'refusals.h5', int(one, int64), ierror=ierror)
  call check_all_fail('step is negative', 'path')
  call halo_hdf5_load('refusals.h5', saved, record=max(one, 0), ierror=ierror)
  call check_all_fail('record counts from 1')
  call halo_mpi_field_gather(u, 0, values, stride=[one], ierror=ierror)
  call check_all_fail('stride has an entry below 1')

  call halo_field_reduce(u, HALO_OP_SUM, total)
  call halo_mpi_field_gather(u, 0, values)
  call check(nint(total) == 36, 'the ranks still reduce together')
  if (rank == 0) call check(all(nint(values) == [7, 8, 1, 2, 3, 4, 5, 6]), 'and exchange')

  call halo_hdf5_writer_destroy(writer)
  call halo_probe_destroy(probe)
  call halo_loop_destroy(loop)
  call halo_reduction_destroy(most)
  call halo_plan_destroy(plan)
  call halo_field_destroy(v)
  call halo_field_destroy(u)
  call halo_grid_destroy(grid)
  call halo_context_destroy(context)
  call MPI_Finalize()
  call report()

contains

  ! The other rank hears the cause, or else what C made of the call.
  subroutine check_all_fail(cause, heard)
    character(*), intent(in) :: cause
    character(*), intent(in), optional :: heard
    if (rank == 1) then
      call check_refusal(ierror, cause)
    else if (present(heard)) then
      call check_refusal(ierror, heard, HALO_ERROR_REMOTE)
    else
      call check_refusal(ierror, cause, HALO_ERROR_REMOTE)
    end if
  end subroutine
end program
