! field.h.
module halo_f_field
  use halo_f_axes
  use halo_f_call
  use halo_f_fills
  use halo_f_grid
  use halo_f_handles
  implicit none
  private
  public :: halo_field_create, halo_field_destroy, halo_field_get_info, halo_field_get_part
  public :: halo_field_mark_written, info_of

contains

  type(c_halo_field_info) function info_of(c, field) result(field_info)
    type(c_call), intent(inout) :: c
    type(halo_field), intent(in) :: field
    field_info%struct_size = c_sizeof(field_info)
    if (c%ok()) c%status = c_halo_field_get_info(field%ptr, field_info)
  end function

  subroutine halo_field_create(field, grid, type, ghost, ghost_low, ghost_high, components, &
                               staggered, interleaved, dense, host_visible, no_physical_ghosts, &
                               element_size, ghost_counts, storage, name, walls, ierror)
    type(halo_field), intent(out) :: field
    type(halo_grid), intent(in) :: grid
    integer, intent(in) :: type
    integer, intent(in), optional :: ghost, ghost_low(:), ghost_high(:), components, element_size
    logical, intent(in), optional :: staggered(:), no_physical_ghosts(:)
    logical, intent(in), optional :: interleaved, dense, host_visible
    integer, intent(in), optional :: ghost_counts(:)
    type(c_halo_storage), intent(in), optional :: storage(:)
    character(*), intent(in), optional :: name
    type(halo_plan_fill), intent(in), optional :: walls(:)
    integer, intent(out), optional :: ierror
    type(c_halo_field_desc) :: field_desc
    type(c_halo_field_info) :: elements
    type(c_halo_plan_fill), allocatable :: fills(:)
    integer :: axes, i
    type(c_call) :: c
    axes = dimensions_of(c, grid%ptr)
    field_desc%struct_size = c_sizeof(field_desc)
    field_desc%type = int(type, c_int)
    field_desc%element_size = c%natural('element_size', element_size)
    field_desc%components = c%natural('components', components)
    field_desc%ghost = c%natural('ghost', ghost)
    call set_per_axis(c, 'ghost_low', ghost_low, axes, field_desc%ghost(1, :))
    call set_per_axis(c, 'ghost_high', ghost_high, axes, field_desc%ghost(2, :))
    call set_flags_per_axis(c, 'staggered', staggered, axes, field_desc%staggered)
    call set_flags_per_axis(c, 'no_physical_ghosts', no_physical_ghosts, axes, &
                            field_desc%no_physical_ghosts)
    field_desc%interleaved = flag(interleaved)
    field_desc%dense = flag(dense)
    field_desc%name = c%text(name)
    field_desc%host_visible = flag(host_visible)
    if (present(ghost_counts)) then
      call c%require_known_length('ghost_counts', size(ghost_counts), grid%local_parts)
      call c%require(all(ghost_counts >= 0), 'ghost_counts has a negative entry')
      field_desc%ghost_counts = c%keep(transfer(int(ghost_counts, int64), bytes))
    end if
    if (present(storage)) then
      call c%require_known_length('storage', size(storage), grid%local_parts)
      field_desc%storage = c%keep(transfer(storage, bytes))
    end if
    if (present(walls)) then
      elements%type = field_desc%type
      elements%element_size = field_desc%element_size
      if (type == HALO_FLOAT16) elements%element_size = 2
      if (type == HALO_BOOL) elements%element_size = 1
      allocate (fills(size(walls)))
      do i = 1, size(walls)
        fills(i) = describe_fill(c, walls(i), elements)
      end do
      field_desc%walls = c%keep(transfer(fills, bytes))
      field_desc%wall_count = size(walls)
    end if
    call c%share_refusal(grid%context)
    if (c%ok()) c%status = c_halo_field_create(field%ptr, grid%ptr, field_desc)
    field%local_parts = grid%local_parts
    call c%finish('halo_field_create', ierror)
  end subroutine

  subroutine halo_field_destroy(field)
    type(halo_field), intent(inout) :: field
    call c_halo_field_destroy(field%ptr)
    field%handle = handle()
  end subroutine

  subroutine halo_field_get_info(field, type, size, components, element_size, ghost_low, &
                                 ghost_high, staggered, no_physical_ghosts, grid, context, name, &
                                 ierror)
    type(halo_field), intent(in) :: field
    integer, intent(out), optional :: type, size(:), components, element_size
    integer, intent(out), optional :: ghost_low(:), ghost_high(:), ierror
    logical, intent(out), optional :: staggered(:), no_physical_ghosts(:)
    type(halo_grid), intent(out), optional :: grid
    type(halo_context), intent(out), optional :: context
    character(:), allocatable, intent(out), optional :: name
    type(c_halo_field_info) :: field_info
    type(c_call) :: c
    field_info = info_of(c, field)
    if (present(type)) type = field_info%type
    if (present(components)) components = field_info%components
    if (present(element_size)) element_size = field_info%element_size
    call get_per_axis(c, 'size', field_info%size, size)
    call get_per_axis(c, 'ghost_low', int(field_info%ghost(1, :), int64), ghost_low)
    call get_per_axis(c, 'ghost_high', int(field_info%ghost(2, :), int64), ghost_high)
    call get_flags_per_axis(c, 'staggered', field_info%staggered, staggered)
    call get_flags_per_axis(c, 'no_physical_ghosts', field_info%no_physical_ghosts, &
                            no_physical_ghosts)
    if (present(grid)) grid = halo_grid(field_info%grid, field%local_parts, field_info%context)
    if (present(context)) context = halo_context(field_info%context, field%local_parts)
    if (present(name)) call get_text(field_info%name, name)
    call c%finish('halo_field_get_info', ierror)
  end subroutine

  subroutine halo_field_get_part(field, part, lower, upper, stored_lower, stored_upper, storage, &
                                 ierror)
    type(halo_field), intent(in) :: field
    integer, intent(in) :: part
    integer, intent(out), optional :: lower(:), upper(:), stored_lower(:), stored_upper(:), ierror
    type(c_halo_storage), intent(out), optional :: storage
    type(c_halo_field_part_info) :: field_part_info
    integer(c_int32_t) :: c_part
    type(c_call) :: c
    field_part_info%struct_size = c_sizeof(field_part_info)
    c_part = c%natural('part', part)
    if (c%ok()) c%status = c_halo_field_get_part(field%ptr, c_part, field_part_info)
    call get_bounds(c, field_part_info%owned, lower, upper)
    call get_bounds(c, field_part_info%stored, stored_lower, stored_upper)
    if (present(storage)) storage = field_part_info%storage
    call c%finish('halo_field_get_part', ierror)
  end subroutine

  subroutine halo_field_mark_written(field, ierror)
    type(halo_field), intent(in) :: field
    integer, intent(out), optional :: ierror
    call finish('halo_field_mark_written', c_halo_field_mark_written(field%ptr), ierror)
  end subroutine
end module
