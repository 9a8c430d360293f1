! What all handles hold.
module halo_f_handles
  use halo_f_call
  implicit none
  private
  public :: handle, halo_context, halo_grid, halo_field

  type :: handle
    type(c_ptr) :: ptr = c_null_ptr
    ! For checking arrays that have an entry per local part. It is 0 in a handle that came from C.
    integer :: local_parts = 0
  end type

  type, extends(handle) :: halo_context
  end type

  type, extends(handle) :: halo_grid
  end type

  type, extends(handle) :: halo_field
  end type
end module
