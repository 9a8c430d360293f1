! grid.h.
module halo_f_grid
  use halo_f_axes
  use halo_f_call
  use halo_f_context
  use halo_f_handles
  implicit none
  private
  public :: halo_grid_create, halo_grid_coarsen, halo_grid_destroy, halo_grid_get_info
  public :: halo_grid_get_block, halo_grid_preview, dimensions_of

contains

  integer function dimensions_of(c, grid)
    type(c_call), intent(inout) :: c
    type(c_ptr), intent(in) :: grid
    dimensions_of = ANY_AXES
    if (c%ok()) call halo_grid_get_info(halo_grid(grid), dimensions_of, ierror=c%status)
  end function

  ! Cuts imply their axis's split.
  subroutine describe_cuts(c, name, cuts, axis, grid_desc)
    type(c_call), intent(inout) :: c
    character(*), intent(in) :: name
    integer, intent(in), optional :: cuts(:)
    integer, intent(in) :: axis
    type(c_halo_grid_desc), intent(inout) :: grid_desc
    if (.not. present(cuts)) return
    if (grid_desc%split(axis) == 0) grid_desc%split(axis) = size(cuts, kind=c_int32_t) + 1_c_int32_t
    call c%require_length(name, size(cuts), int(grid_desc%split(axis)) - 1)
    call c%require(all(cuts >= 1), name // ' count from 1')
    grid_desc%cuts(axis) = c%keep(transfer(cuts - 1_int64, bytes))
  end subroutine

  type(c_ptr) function describe_blocks(c, lower, upper, part_count) result(address)
    type(c_call), intent(inout) :: c
    integer, intent(in), optional :: lower(:, :), upper(:, :)
    integer, intent(in) :: part_count
    type(c_halo_box), allocatable :: blocks(:)
    integer :: i
    address = c_null_ptr
    call c%require(present(lower) .eqv. present(upper), 'give both lower and upper, or neither')
    if (.not. (present(lower) .and. present(upper))) return
    call c%require_length('the second dimension of lower', size(lower, 2), part_count)
    call c%require_length('the second dimension of upper', size(upper, 2), part_count)
    if (.not. c%ok()) return
    allocate (blocks(part_count))
    do i = 1, part_count
      blocks(i) = box_of(c, lower(:, i), upper(:, i))
    end do
    address = c%keep(transfer(blocks, bytes))
  end function

  type(c_halo_grid_desc) function describe_grid(c, part_count, size, periodic, split, x_cuts, &
      y_cuts, z_cuts, lower, upper, granule) result(grid_desc)
    type(c_call), intent(inout) :: c
    integer, intent(in) :: part_count, size(:)
    logical, intent(in), optional :: periodic(:)
    integer, intent(in), optional :: split(:), x_cuts(:), y_cuts(:), z_cuts(:), granule(:)
    integer, intent(in), optional :: lower(:, :), upper(:, :)
    integer(c_int32_t) :: cells(3)
    cells = 0
    call set_per_axis(c, 'size', size, ANY_AXES, cells)
    grid_desc%struct_size = c_sizeof(grid_desc)
    grid_desc%size = cells
    call set_flags_per_axis(c, 'periodic', periodic, count(size > 0), grid_desc%periodic)
    call set_per_axis(c, 'split', split, count(size > 0), grid_desc%split)
    call set_per_axis(c, 'granule', granule, count(size > 0), grid_desc%granule)
    grid_desc%blocks = describe_blocks(c, lower, upper, part_count)
    call describe_cuts(c, 'x_cuts', x_cuts, 1, grid_desc)
    call describe_cuts(c, 'y_cuts', y_cuts, 2, grid_desc)
    call describe_cuts(c, 'z_cuts', z_cuts, 3, grid_desc)
  end function

  subroutine halo_grid_create(grid, context, size, periodic, split, x_cuts, y_cuts, z_cuts, lower, &
                              upper, granule, ierror)
    type(halo_grid), intent(out) :: grid
    type(halo_context), intent(in) :: context
    integer, intent(in) :: size(:)
    logical, intent(in), optional :: periodic(:)
    integer, intent(in), optional :: split(:), x_cuts(:), y_cuts(:), z_cuts(:), granule(:)
    integer, intent(in), optional :: lower(:, :), upper(:, :)
    integer, intent(out), optional :: ierror
    type(c_halo_grid_desc) :: grid_desc
    integer :: part_count
    type(c_call) :: c
    call halo_context_get_info(context, part_count, local_part_count=grid%local_parts, &
                               ierror=c%status)
    grid_desc = describe_grid(c, part_count, size, periodic, split, x_cuts, y_cuts, z_cuts, lower, &
                              upper, granule)
    grid%context = context%ptr
    call c%share_refusal(grid%context)
    if (c%ok()) c%status = c_halo_grid_create(grid%ptr, context%ptr, grid_desc)
    call c%finish('halo_grid_create', ierror)
  end subroutine

  subroutine halo_grid_coarsen(coarse, fine, factor, ierror)
    type(halo_grid), intent(out) :: coarse
    type(halo_grid), intent(in) :: fine
    integer, intent(in) :: factor(:)
    integer, intent(out), optional :: ierror
    integer(c_int32_t), target :: c_factor(3)
    integer :: dimensions
    type(c_call) :: c
    c_factor = 1
    dimensions = dimensions_of(c, fine%ptr)
    call set_per_axis(c, 'factor', factor, dimensions, c_factor)
    call c%share_refusal(fine%context)
    if (c%ok()) c%status = c_halo_grid_coarsen(coarse%ptr, fine%ptr, c_loc(c_factor))
    coarse%local_parts = fine%local_parts
    coarse%context = fine%context
    call c%finish('halo_grid_coarsen', ierror)
  end subroutine

  subroutine halo_grid_destroy(grid)
    type(halo_grid), intent(inout) :: grid
    call c_halo_grid_destroy(grid%ptr)
    grid%handle = handle()
  end subroutine

  subroutine halo_grid_get_info(grid, dimensions, size, split, periodic, smallest_block, &
                                largest_block, ierror)
    type(halo_grid), intent(in) :: grid
    integer, intent(out), optional :: dimensions, size(:), split(:), ierror
    logical, intent(out), optional :: periodic(:)
    integer(int64), intent(out), optional :: smallest_block, largest_block
    type(c_halo_grid_info) :: grid_info
    type(c_call) :: c
    grid_info%struct_size = c_sizeof(grid_info)
    c%status = c_halo_grid_get_info(grid%ptr, grid_info)
    if (present(dimensions)) dimensions = grid_info%dimensions
    call get_per_axis(c, 'size', grid_info%size, size)
    call get_per_axis(c, 'split', int(grid_info%split, int64), split)
    call get_flags_per_axis(c, 'periodic', grid_info%periodic, periodic)
    if (present(smallest_block)) smallest_block = grid_info%smallest_block
    if (present(largest_block)) largest_block = grid_info%largest_block
    call c%finish('halo_grid_get_info', ierror)
  end subroutine

  subroutine halo_grid_get_block(grid, part, lower, upper, physical_sides, ierror)
    type(halo_grid), intent(in) :: grid
    integer, intent(in) :: part
    integer, intent(out), optional :: lower(:), upper(:), physical_sides, ierror
    type(c_halo_block_info) :: block_info
    integer(c_int32_t) :: c_part
    type(c_call) :: c
    block_info%struct_size = c_sizeof(block_info)
    c_part = c%natural('part', part)
    if (c%ok()) c%status = c_halo_grid_get_block(grid%ptr, c_part, block_info)
    call get_bounds(c, block_info%cells, lower, upper)
    if (present(physical_sides)) physical_sides = block_info%physical_sides
    call c%finish('halo_grid_get_block', ierror)
  end subroutine

  subroutine halo_grid_preview(size, part_count, ghost_width, corners, periodic, split, x_cuts, &
                               y_cuts, z_cuts, lower, upper, granule, chosen_split, &
                               smallest_block, largest_block, messages, cells, ierror)
    integer, intent(in) :: size(:), part_count
    integer, intent(in), optional :: ghost_width
    logical, intent(in), optional :: corners, periodic(:)
    integer, intent(in), optional :: split(:), x_cuts(:), y_cuts(:), z_cuts(:), granule(:)
    integer, intent(in), optional :: lower(:, :), upper(:, :)
    integer, intent(out), optional :: chosen_split(:), ierror
    integer(int64), intent(out), optional :: smallest_block, largest_block, messages, cells
    type(c_halo_grid_desc) :: grid_desc
    type(c_halo_grid_info) :: grid_info
    type(c_halo_traffic) :: traffic
    integer(c_int32_t) :: parts, width
    type(c_call) :: c
    grid_info%struct_size = c_sizeof(grid_info)
    traffic%struct_size = c_sizeof(traffic)
    parts = c%natural('part_count', part_count)
    width = c%natural('ghost_width', ghost_width)
    grid_desc = describe_grid(c, part_count, size, periodic, split, x_cuts, y_cuts, z_cuts, lower, &
                              upper, granule)
    if (c%ok()) c%status = c_halo_grid_preview(grid_desc, parts, width, flag(corners), grid_info, &
                                               traffic)
    call get_per_axis(c, 'chosen_split', int(grid_info%split, int64), chosen_split)
    if (present(smallest_block)) smallest_block = grid_info%smallest_block
    if (present(largest_block)) largest_block = grid_info%largest_block
    if (present(messages)) messages = traffic%messages
    if (present(cells)) cells = traffic%cells
    call c%finish('halo_grid_preview', ierror)
  end subroutine
end module
