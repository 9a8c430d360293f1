! Contexts and grids.
module grid_tests
  use checks
  implicit none

contains

  subroutine test_grids(context)
    type(halo_context), intent(in) :: context
    type(halo_context) :: other
    type(halo_grid) :: grid, coarse
    type(c_ptr), allocatable :: devices(:)
    type(c_ptr) :: queues(3), queue, device, program
    character(:), allocatable :: name
    character(40) :: padded = '0'
    integer :: lower(2), upper(2), split(3), count, sides, ierror
    integer(int64) :: smallest, largest, messages, cells
    logical :: periodic(2)

    call check(halo_version() == HALO_MODULE_VERSION, 'the versions agree')
    call check(halo_status_name(HALO_ERROR_LIMIT) == 'HALO_ERROR_LIMIT', 'a status has its name')

    call halo_list_devices(devices)
    call halo_context_create(other, select=padded)
    call halo_context_get_part(other, 0, device=device, device_name=name)
    call check(c_associated(device, devices(1)) .and. len(name) > 0, 'trailing blanks are dropped')
    call halo_context_destroy(other)
    call check(.not. c_associated(other%ptr), 'a destroyed handle is null')
    call halo_context_finish(other, ierror)
    call check_refusal(ierror, 'NULL')
    call halo_context_create(other, part_count=-1, ierror=ierror)
    call check_refusal(ierror, 'part_count is negative')

    call halo_context_get_part(context, 1, queue=queue)
    queues = queue
    call halo_context_create(other, queues=queues)
    call halo_context_get_info(other, part_count=count)
    call check(count == 3, 'each queue makes a part')
    call halo_context_build(other, 0, 'kernel void k(', program, ierror=ierror)
    call check_refusal(ierror, 'build', HALO_ERROR_BUILD)
    call halo_context_destroy(other)

    call halo_grid_create(grid, context, [12, 6], periodic=[.false., .true.], x_cuts=[5], &
                          granule=[2, 2])
    call halo_grid_get_block(grid, 1, lower, upper, sides)
    call check(all(lower == [5, 1] .and. upper == [12, 6]), 'a cut is the first cell of a block')
    call check(sides == HALO_X_HIGH, 'a block has its sides')
    call halo_grid_get_info(grid, count, upper, split, periodic, smallest, largest)
    call check(count == 2 .and. all(upper == [12, 6]) .and. all(split == [2, 1, 1]) .and. &
               all(periodic .eqv. [.false., .true.]) .and. smallest == 24 .and. largest == 48, &
               'a grid tells how it is cut')
    call halo_grid_coarsen(coarse, grid, [2, 1])
    call halo_grid_get_block(coarse, 1, lower, upper)
    call check(all(lower == [3, 1] .and. upper == [6, 6]), 'a coarse block lies on the fine one')
    call halo_grid_destroy(coarse)
    call halo_grid_destroy(grid)

    call halo_grid_create(grid, context, [12, 6], lower=reshape([2, 3, 1, 1], [2, 2]), &
                          upper=reshape([7, 4, 5, 0], [2, 2]))
    call halo_grid_get_block(grid, 0, lower, upper)
    call check(all(lower == [2, 3] .and. upper == [7, 4]), 'a given block comes back')
    call halo_grid_get_block(grid, 1, lower, upper)
    call check(upper(1) < lower(1), 'a block that is empty along y is an empty part')
    call halo_grid_destroy(grid)

    call halo_grid_create(grid, context, [12, 6], periodic=[.true.], ierror=ierror)
    call check_refusal(ierror, 'periodic needs an entry for each axis')
    call halo_grid_create(grid, context, [2, 2, 2, 2], ierror=ierror)
    call check_refusal(ierror, 'size has more than 3 entries')
    call halo_grid_create(grid, context, [12], split=[2], x_cuts=[3, 5], ierror=ierror)
    call check_refusal(ierror, 'x_cuts has the size 2, but needs 1')
    call halo_grid_create(grid, context, [12], x_cuts=[0], ierror=ierror)
    call check_refusal(ierror, 'x_cuts count from 1')
    call halo_grid_create(grid, context, [12], lower=reshape([1], [1, 1]), &
                          upper=reshape([12], [1, 1]), ierror=ierror)
    call check_refusal(ierror, 'lower has the size 1, but needs 2')

    call halo_grid_preview([8, 40], 4, ghost_width=2, chosen_split=split, messages=messages, &
                           cells=cells)
    call check(all(split == [1, 4, 1]) .and. messages == 2 .and. cells == 32, 'a preview counts')
  end subroutine
end module
