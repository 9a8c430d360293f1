! reduction.h.
module halo_f_reduction
  use halo_f_call
  use halo_f_elements
  use halo_f_field
  use halo_f_handles
  implicit none
  private
  public :: halo_reduction, halo_field_reduce, halo_reduction_create, halo_reduction_destroy
  public :: halo_reduction_begin, halo_reduction_end, halo_reduction_set, halo_reduction_get

  type, extends(handle) :: halo_reduction
    ! Of the field that it was last begun with.
    integer, private :: type = HALO_OPAQUE
  end type

contains

  ! A field that is not of numbers is C's to refuse.
  subroutine require_result(c, result, type)
    type(c_call), intent(inout) :: c
    class(*), intent(in) :: result
    integer, intent(in) :: type
    type(element) :: given
    given = element_of(result)
    select case (type)
    case (HALO_FLOAT32, HALO_FLOAT64)
      call c%require(given%type == HALO_FLOAT32 .or. given%type == HALO_FLOAT64, &
                     'result must be real(real32) or real(real64) for a field of reals')
    case (HALO_INT32, HALO_INT64, HALO_UINT32, HALO_UINT64)
      call c%require(given%type == HALO_INT64, &
                     'result must be integer(int64) for a field of integers')
    end select
  end subroutine

  subroutine get_result(scalar, result)
    integer(int64), intent(in) :: scalar
    class(*), intent(inout) :: result
    select type (result)
    type is (real(real32))
      result = real(transfer(scalar, 0.0_real64), real32)
    type is (real(real64))
      result = transfer(scalar, result)
    type is (integer(int64))
      result = scalar
    end select
  end subroutine

  type(c_ptr) function address_of(field)
    type(halo_field), intent(in), optional :: field
    address_of = c_null_ptr
    if (present(field)) address_of = field%ptr
  end function

  subroutine halo_field_reduce(field, op, result, other, components, ierror)
    type(halo_field), intent(in) :: field
    integer, intent(in) :: op
    class(*), intent(inout) :: result
    type(halo_field), intent(in), optional :: other
    integer, intent(in), optional :: components(:)
    integer, intent(out), optional :: ierror
    integer(int64), target :: scalar
    integer(int64) :: mask
    integer :: type
    type(c_call) :: c
    call halo_field_get_info(field, type, ierror=c%status)
    call require_result(c, result, type)
    mask = component_mask(c, components)
    call c%take(c_halo_field_reduce(field%ptr, int(op, c_int), address_of(other), mask, &
                                    merge(c_loc(scalar), c_null_ptr, c%ok())))
    if (c%ok()) call get_result(scalar, result)
    call c%finish('halo_field_reduce', ierror)
  end subroutine

  subroutine halo_reduction_create(reduction, context, ierror)
    type(halo_reduction), intent(out) :: reduction
    type(halo_context), intent(in) :: context
    integer, intent(out), optional :: ierror
    call finish('halo_reduction_create', c_halo_reduction_create(reduction%ptr, context%ptr), &
                ierror)
    reduction%local_parts = context%local_parts
  end subroutine

  subroutine halo_reduction_destroy(reduction)
    type(halo_reduction), intent(inout) :: reduction
    call c_halo_reduction_destroy(reduction%ptr)
    reduction%handle = handle()
  end subroutine

  subroutine halo_reduction_begin(reduction, field, op, other, components, after, ierror)
    type(halo_reduction), intent(inout) :: reduction
    type(halo_field), intent(in) :: field
    integer, intent(in) :: op
    type(halo_field), intent(in), optional :: other
    integer, intent(in), optional :: components(:)
    type(c_ptr), intent(in), optional :: after(:)
    integer, intent(out), optional :: ierror
    integer(int64) :: mask
    type(c_ptr) :: c_after
    type(c_call) :: c
    mask = component_mask(c, components)
    c_after = c%addresses('after', after, reduction%local_parts)
    if (c%ok()) c%status = c_halo_reduction_begin(reduction%ptr, field%ptr, int(op, c_int), &
                                                  address_of(other), mask, c_after)
    if (c%ok()) call halo_field_get_info(field, reduction%type, ierror=c%status)
    call c%finish('halo_reduction_begin', ierror)
  end subroutine

  subroutine halo_reduction_end(reduction, result, ierror)
    type(halo_reduction), intent(in) :: reduction
    class(*), intent(inout) :: result
    integer, intent(out), optional :: ierror
    integer(int64), target :: scalar
    type(c_call) :: c
    call require_result(c, result, reduction%type)
    call c%take(c_halo_reduction_end(reduction%ptr, merge(c_loc(scalar), c_null_ptr, c%ok())))
    call c%require(reduction%type /= HALO_OPAQUE, 'it was begun through another copy of the handle')
    if (c%ok()) call get_result(scalar, result)
    call c%finish('halo_reduction_end', ierror)
  end subroutine

  subroutine halo_reduction_set(reduction, result, ierror)
    type(halo_reduction), intent(in) :: reduction
    real(real64), intent(in) :: result
    integer, intent(out), optional :: ierror
    call finish('halo_reduction_set', c_halo_reduction_set(reduction%ptr, result), ierror)
  end subroutine

  subroutine halo_reduction_get(reduction, result, older, ierror)
    type(halo_reduction), intent(in) :: reduction
    real(real64), target, intent(out) :: result
    logical, intent(in), optional :: older
    integer, intent(out), optional :: ierror
    call finish('halo_reduction_get', &
                c_halo_reduction_get(reduction%ptr, flag(older), c_loc(result)), ierror)
  end subroutine
end module
