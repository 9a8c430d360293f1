! The subsets, fills and copies of plan.h.
module halo_f_plan_options
  use halo_f_axes
  use halo_f_call
  use halo_f_elements
  use halo_f_field
  use halo_f_grid
  use halo_f_handles
  implicit none
  private
  public :: halo_subset, halo_plan_fill, halo_region, halo_plan_copy
  public :: describe_subset, describe_fill, describe_copy

  ! Functions make these types, since gfortran's own constructors miscopy some array sections.
  type :: halo_subset
    private
    integer, allocatable :: depth_low(:), depth_high(:)
    ! Whether the ghosts on side (dx, dy, dz) receive a component: (component, dx, dy, dz).
    logical, allocatable :: components(:, :, :, :)
  end type

  interface halo_subset
    module procedure new_subset
  end interface

  type :: halo_plan_fill
    private
    integer :: field, sides, kind
    integer, allocatable :: components(:)
    type(element) :: element
    integer(int8), allocatable :: value(:)
  end type

  interface halo_plan_fill
    module procedure new_fill
  end interface

  type :: halo_region
    private
    integer :: part
    integer, allocatable :: lower(:), upper(:), indices(:)
  end type

  interface halo_region
    module procedure new_region
  end interface

  type :: halo_plan_copy
    type(halo_region) :: from, to
  end type

contains

  type(halo_subset) function new_subset(depth_low, depth_high, components) result(subset)
    integer, intent(in), optional :: depth_low(:), depth_high(:)
    logical, intent(in), optional :: components(:, :, :, :)
    if (present(depth_low)) subset%depth_low = depth_low
    if (present(depth_high)) subset%depth_high = depth_high
    if (present(components)) subset%components = components
  end function

  type(halo_plan_fill) function new_fill(field, sides, kind, value, components) result(fill)
    integer, intent(in) :: field, sides, kind
    class(*), intent(in), optional :: value
    integer, intent(in), optional :: components(:)
    fill%field = field
    fill%sides = sides
    fill%kind = kind
    if (present(components)) allocate (fill%components, source=components)
    if (present(value)) then
      fill%element = element_of(value)
      allocate (fill%value, source=transfer(value, bytes, fill%element%bytes))
    end if
  end function

  type(halo_region) function new_region(part, lower, upper, indices) result(region)
    integer, intent(in) :: part
    integer, intent(in), optional :: lower(:), upper(:), indices(:)
    region%part = part
    if (present(lower)) region%lower = lower
    if (present(upper)) region%upper = upper
    if (present(indices)) region%indices = indices
  end function

  type(c_halo_subset) function describe_subset(c, given, field) result(subset)
    type(c_call), intent(inout) :: c
    type(halo_subset), intent(in) :: given
    type(halo_field), intent(in) :: field
    type(c_halo_field_info) :: info
    integer(c_int32_t) :: depth(2, 3)
    integer(int64) :: masks(3, 3, 3)
    integer :: axes, i
    info = info_of(c, field)
    axes = dimensions_of(c, info%grid)
    depth = info%ghost
    call set_per_axis(c, 'depth_low', given%depth_low, axes, depth(1, :))
    call set_per_axis(c, 'depth_high', given%depth_high, axes, depth(2, :))
    if (allocated(given%depth_low) .or. allocated(given%depth_high)) then
      subset%depth = c%keep(transfer(depth, bytes))
    end if
    if (.not. allocated(given%components)) return
    call c%require(all(shape(given%components) == [int(info%components), 3, 3, 3]), &
                   "a subset's components need the shape (the field's components, 3, 3, 3)")
    if (.not. c%ok()) return
    masks = 0
    do i = 1, min(size(given%components, 1), 64)
      where (given%components(i, :, :, :)) masks = ibset(masks, i - 1)
    end do
    subset%components = c%keep(transfer(masks, bytes))
  end function

  type(c_halo_plan_fill) function describe_fill(c, given, fields) result(plan_fill)
    type(c_call), intent(inout) :: c
    type(halo_plan_fill), intent(in) :: given
    type(halo_field), intent(in) :: fields(:)
    type(c_halo_field_info) :: info
    call c%require(given%field <= size(fields), "a fill's field is not among the plan's")
    plan_fill%field = c%position("a fill's field", given%field)
    plan_fill%sides = c%natural("a fill's sides", given%sides)
    plan_fill%kind = int(given%kind, c_int)
    plan_fill%components = component_mask(c, given%components)
    if (.not. (c%ok() .and. allocated(given%value))) return
    call c%require(given%kind == HALO_FILL_CONSTANT, 'only HALO_FILL_CONSTANT takes a value')
    info = info_of(c, fields(given%field))
    call require_element(c, "a fill's value", given%element, info)
    plan_fill%value = c%keep(given%value)
  end function

  type(c_halo_region) function describe_region(c, given) result(region)
    type(c_call), intent(inout) :: c
    type(halo_region), intent(in) :: given
    region%part = c%natural("a region's part", given%part)
    call c%require(allocated(given%lower) .eqv. allocated(given%upper), &
                   'a region needs both lower and upper, or neither')
    if (c%ok() .and. allocated(given%lower)) region%box = box_of(c, given%lower, given%upper)
    if (.not. allocated(given%indices)) return
    call c%require(all(given%indices >= 1), "a region's indices count from 1")
    region%indices = c%keep(transfer(given%indices - 1_int64, bytes))
    region%index_count = size(given%indices)
  end function

  type(c_halo_plan_copy) function describe_copy(c, given) result(plan_copy)
    type(c_call), intent(inout) :: c
    type(halo_plan_copy), intent(in) :: given
    plan_copy%from = describe_region(c, given%from)
    plan_copy%to = describe_region(c, given%to)
  end function
end module
