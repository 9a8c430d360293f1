! The arguments of a loop's kernels, from loop.h.
module halo_f_args
  use halo_f_call
  use halo_f_handles
  use halo_f_reduction
  implicit none
  private
  public :: halo_arg, halo_value, describe_arg

  type :: halo_arg
    private
    type(c_halo_arg) :: arg
    integer(int8), allocatable :: value(:)
    type(c_ptr), allocatable :: buffers(:)
  end type

  interface halo_arg
    module procedure plain_arg, field_arg, reduction_arg, buffers_arg
  end interface

  interface halo_value
    module procedure scalar_value, vector_value
  end interface

contains

  type(halo_arg) function plain_arg(kind, size) result(new)
    integer, intent(in) :: kind
    integer, intent(in), optional :: size
    new%arg%kind = int(kind, c_int)
    if (present(size)) new%arg%size = size
  end function

  type(halo_arg) function field_arg(kind, field) result(new)
    integer, intent(in) :: kind
    type(halo_field), intent(in) :: field
    new%arg%kind = int(kind, c_int)
    new%arg%field = field%ptr
  end function

  type(halo_arg) function reduction_arg(kind, reduction) result(new)
    integer, intent(in) :: kind
    type(halo_reduction), intent(in) :: reduction
    new%arg%kind = int(kind, c_int)
    new%arg%value = reduction%ptr
  end function

  type(halo_arg) function buffers_arg(kind, buffers) result(new)
    integer, intent(in) :: kind
    type(c_ptr), intent(in) :: buffers(:)
    new%arg%kind = int(kind, c_int)
    allocate (new%buffers, source=buffers)
  end function

  type(halo_arg) function scalar_value(value) result(new)
    class(*), intent(in) :: value
    allocate (new%value, source=transfer(value, bytes, storage_size(value) / 8))
  end function

  type(halo_arg) function vector_value(value) result(new)
    class(*), intent(in) :: value(:)
    type(halo_arg) :: lane
    integer :: i
    allocate (new%value(0))
    do i = 1, size(value)
      lane = scalar_value(value(i))
      new%value = [new%value, lane%value]
    end do
  end function

  ! C cannot tell what `value` points to, so a kind that takes something else is refused here.
  type(c_halo_arg) function describe_arg(c, given, local_parts) result(arg)
    type(c_call), intent(inout) :: c
    type(halo_arg), intent(in) :: given
    integer, intent(in) :: local_parts
    logical :: takes_buffers
    arg = given%arg
    call c%require(arg%size >= 0, "an argument's size is negative")
    takes_buffers = arg%kind == HALO_ARG_BUFFERS .or. arg%kind == HALO_ARG_TABLE
    call c%require(takes_buffers .eqv. allocated(given%buffers), &
                   'an argument takes buffers just if it is HALO_ARG_BUFFERS or HALO_ARG_TABLE')
    if (allocated(given%buffers)) then
      arg%value = c%addresses('buffers', given%buffers, local_parts)
      arg%size = local_parts * c_sizeof(arg%value)
    end if
    if (allocated(given%value)) then
      arg%value = c%keep(given%value)
      arg%size = size(given%value)
    end if
  end function
end module
