! What all handles hold.
module halo_f_handles
  use halo_f_call
  implicit none
  private
  public :: handle, halo_context, halo_grid, halo_field, context_of

  type :: handle
    type(c_ptr) :: ptr = c_null_ptr
    ! For checking arrays that have an entry per local part. It is 0 in a handle that came from C.
    integer :: local_parts = 0
    ! Of a grid, a loop or a probe, which C does not tell: for sharing a refusal.
    type(c_ptr) :: context = c_null_ptr
  end type

  type, extends(handle) :: halo_context
  end type

  type, extends(handle) :: halo_grid
  end type

  type, extends(handle) :: halo_field
  end type

contains

  type(c_ptr) function context_of(field)
    type(c_ptr), intent(in) :: field
    type(c_halo_field_info) :: field_info
    context_of = c_null_ptr
    if (.not. c_associated(field)) return
    field_info%struct_size = c_sizeof(field_info)
    if (c_halo_field_get_info(field, field_info) == HALO_OK) context_of = field_info%context
  end function
end module
