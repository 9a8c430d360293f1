! Stages that are the user's own procedures, from loop.h.
module halo_f_function
  use halo_f_call
  implicit none
  private
  public :: halo_function, halo_call, held_function, call_held, release_held

  type :: halo_call
    integer :: part, side
    type(c_ptr) :: queue
    ! The cells to compute in local indices, and the part's block in global ones.
    integer :: lower(3), upper(3), block_lower(3), block_upper(3)
    integer(int64) :: step
    type(c_halo_storage), pointer :: storage(:) => null()
  end type

  type, abstract :: halo_function
  contains
    procedure(launcher), deferred :: launch
  end type

  abstract interface
    integer function launcher(self, call)
      import
      class(halo_function), intent(in) :: self
      type(halo_call), intent(in) :: call
    end function
  end interface

  ! A loop's copy of a function, in a list of them. C gets its address as `user`.
  type :: held_function
    class(halo_function), allocatable :: function
    integer :: arg_count = 0
    type(held_function), pointer :: next => null()
  end type

contains

  ! Feeder threads may be in here together, which `recursive` allows.
  recursive integer(c_int) function call_held(user, call) bind(c, name='')
    type(c_ptr), value :: user
    type(c_halo_call), intent(in) :: call
    type(held_function), pointer :: held
    type(halo_call) :: given
    call c_f_pointer(user, held)
    given%part = call%part
    given%side = call%side
    given%queue = call%queue
    given%lower = int(call%cells%origin + 1)
    given%upper = int(call%cells%origin + call%cells%size)
    given%block_lower = int(call%block%origin + 1)
    given%block_upper = int(call%block%origin + call%block%size)
    given%step = call%step
    if (held%arg_count > 0) call c_f_pointer(call%storage, given%storage, [held%arg_count])
    call_held = int(held%function%launch(given), c_int)
  end function

  subroutine release_held(list)
    type(held_function), pointer, intent(inout) :: list
    type(held_function), pointer :: first
    do while (associated(list))
      first => list
      list => first%next
      deallocate (first)
    end do
  end subroutine
end module
