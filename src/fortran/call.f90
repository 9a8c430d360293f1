! One call into C. Converting its arguments may refuse it, and may need memory until it returns.
module halo_f_call
  use, intrinsic :: iso_fortran_env, only: error_unit, int8, int16, int32, int64, real32, real64
  use halo_c
  use halo_f_status
  implicit none

  ! The mold with which `transfer` gives anything's bytes.
  integer(int8), parameter :: bytes(0) = 0

  type, private :: kept_bytes
    integer(int8), allocatable :: bytes(:)
    type(kept_bytes), pointer :: next => null()
  end type

  ! Its functions change it, so a statement may hold only one of them. An optional argument that is
  ! absent converts to zero or NULL.
  type :: c_call
    integer :: status = HALO_OK
    character(:), allocatable, private :: refusal
    type(kept_bytes), pointer, private :: kept => null()
  contains
    procedure :: ok, require, require_length, require_known_length, share_refusal, take
    procedure :: keep, text, natural, total, position, addresses
    procedure :: finish => finish_call
  end type

  private :: ok, require, require_length, require_known_length, share_refusal, take
  private :: keep, text, natural, total, position, addresses, finish_call

contains

  ! Gives the status to the user who asked for it, and otherwise stops at a failure.
  subroutine finish(name, status, ierror)
    character(*), intent(in) :: name
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: ierror
    character(:), allocatable :: message
    if (present(ierror)) then
      ierror = status
    else if (status /= HALO_OK) then
      call get_text(c_halo_last_error(), message)
      write (error_unit, '(a)') name // ': ' // message
      flush (error_unit)
      error stop 1
    end if
  end subroutine

  subroutine finish_call(c, name, ierror)
    class(c_call), intent(inout) :: c
    character(*), intent(in) :: name
    integer, intent(out), optional :: ierror
    type(kept_bytes), pointer :: first
    do while (associated(c%kept))
      first => c%kept
      c%kept => first%next
      deallocate (first)
    end do
    call finish(name, int(c%status, c_int), ierror)
  end subroutine

  logical function ok(c)
    class(c_call), intent(in) :: c
    ok = c%status == HALO_OK
  end function

  ! The first refusal stands.
  subroutine require(c, condition, message)
    class(c_call), intent(inout) :: c
    logical, intent(in) :: condition
    character(*), intent(in) :: message
    if (condition .or. .not. c%ok()) return
    c%refusal = message
    c%status = halo_set_error(HALO_ERROR_ARGUMENT, message)
  end subroutine

  ! Precedes a collective call. A process that will not make it meets the others in the agreement
  ! that the call opens with, and so fails them with its cause.
  subroutine share_refusal(c, context)
    class(c_call), intent(inout) :: c
    type(c_ptr), intent(in) :: context
    if (c%ok() .or. .not. c_associated(context)) return
    c%status = c_halo_context_agree(context, int(c%status, c_int), c_null_ptr, 0_c_int64_t)
  end subroutine

  ! Takes the status of a collective call that does more before it agrees. That is made even after
  ! a refusal, with an argument that C refuses too.
  subroutine take(c, status)
    class(c_call), intent(inout) :: c
    integer(c_int), intent(in) :: status
    c%status = status
    if (allocated(c%refusal)) c%status = halo_set_error(HALO_ERROR_ARGUMENT, c%refusal)
  end subroutine

  subroutine require_length(c, name, length, needed)
    class(c_call), intent(inout) :: c
    character(*), intent(in) :: name
    integer, intent(in) :: length, needed
    character(len(name) + 64) :: message
    if (length == needed) return
    write (message, '(2a, i0, a, i0)') name, ' has the size ', length, ', but needs ', needed
    call c%require(.false., message)
  end subroutine

  ! A handle that came from C knows no lengths, and so has 0 for `needed`.
  subroutine require_known_length(c, name, length, needed)
    class(c_call), intent(inout) :: c
    character(*), intent(in) :: name
    integer, intent(in) :: length, needed
    if (needed > 0) call c%require_length(name, length, needed)
  end subroutine

  ! The address of a copy that lasts until the call is finished. It is never NULL.
  type(c_ptr) function keep(c, content)
    class(c_call), intent(inout) :: c
    integer(int8), intent(in) :: content(:)
    type(kept_bytes), pointer :: new
    allocate (new)
    new%bytes = [content, 0_int8]
    new%next => c%kept
    c%kept => new
    keep = c_loc(new%bytes)
  end function

  type(c_ptr) function text(c, string)
    class(c_call), intent(inout) :: c
    character(*), intent(in), optional :: string
    text = c_null_ptr
    if (present(string)) text = c%keep(transfer(trim(string) // c_null_char, bytes))
  end function

  ! C would take a negative number for a huge one.
  integer(c_int32_t) function natural(c, name, number)
    class(c_call), intent(inout) :: c
    character(*), intent(in) :: name
    integer, intent(in), optional :: number
    natural = 0
    if (present(number)) natural = int(number, c_int32_t)
    call c%require(natural >= 0, name // ' is negative')
  end function

  integer(int64) function total(c, name, number)
    class(c_call), intent(inout) :: c
    character(*), intent(in) :: name
    integer(int64), intent(in), optional :: number
    total = 0
    if (present(number)) total = number
    call c%require(total >= 0, name // ' is negative')
  end function

  ! C's index for one that counts from 1.
  integer(c_int32_t) function position(c, name, number)
    class(c_call), intent(inout) :: c
    character(*), intent(in) :: name
    integer, intent(in) :: number
    call c%require(number >= 1, name // ' is below 1, from which it counts')
    position = int(max(number, 1) - 1, c_int32_t)
  end function

  ! An array of OpenCL objects or handles. It must have the length `needed`, unless that is 0.
  type(c_ptr) function addresses(c, name, objects, needed)
    class(c_call), intent(inout) :: c
    character(*), intent(in) :: name
    type(c_ptr), intent(in), optional :: objects(:)
    integer, intent(in) :: needed
    addresses = c_null_ptr
    if (.not. present(objects)) return
    call c%require_known_length(name, size(objects), needed)
    addresses = c%keep(transfer(objects, bytes))
  end function

  ! Hands over the events that C has stored at `address`, which `addresses` gave for `events`.
  subroutine get_events(address, events)
    type(c_ptr), intent(in) :: address
    type(c_ptr), intent(inout), optional :: events(:)
    type(c_ptr), pointer :: stored(:)
    if (.not. present(events)) return
    call c_f_pointer(address, stored, shape(events))
    events = stored
  end subroutine

  logical(c_bool) function flag(condition)
    logical, intent(in), optional :: condition
    flag = .false.
    if (present(condition)) flag = logical(condition, c_bool)
  end function
end module
