! What the tests share. A failed check is printed, and fails the program at its end.
module checks
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env
  use halo
  implicit none
  integer, private :: made = 0, failed = 0

  interface
    integer(c_int) function clEnqueueFillBuffer(queue, buffer, pattern, pattern_size, offset, &
                                                size, wait_count, waits, event) &
        bind(c, name='clEnqueueFillBuffer')
      import
      type(c_ptr), value :: queue, buffer, waits, event
      integer(c_int32_t), intent(in) :: pattern
      integer(c_size_t), value :: pattern_size, offset, size
      integer(c_int32_t), value :: wait_count
    end function

    integer(c_int) function clReleaseEvent(event) bind(c, name='clReleaseEvent')
      import
      type(c_ptr), value :: event
    end function
  end interface

contains

  subroutine check(condition, claim)
    logical, intent(in) :: condition
    character(*), intent(in) :: claim
    made = made + 1
    if (condition) return
    failed = failed + 1
    print '(2a)', 'FAILED: ', claim
  end subroutine

  subroutine check_refusal(ierror, cause, status)
    integer, intent(in) :: ierror
    character(*), intent(in) :: cause
    integer, intent(in), optional :: status
    integer :: expected
    expected = HALO_ERROR_ARGUMENT
    if (present(status)) expected = status
    call check(ierror == expected .and. index(halo_last_error(), cause) > 0, &
               'expected "' // cause // '", got ' // halo_status_name(ierror) // ': ' // &
               halo_last_error())
  end subroutine

  subroutine report()
    print '(i0, a, i0, a)', made, ' checks, ', failed, ' failed'
    if (failed > 0) error stop 1
  end subroutine

  ! Each cell's own indices, as 100 x + y.
  function numbered(nx, ny)
    integer, intent(in) :: nx, ny
    integer(int32) :: numbered(nx, ny)
    integer :: x, y
    numbered = reshape([((100 * x + y, x = 1, nx), y = 1, ny)], [nx, ny])
  end function

  ! Sets `count` 32-bit elements, of which the first is `offset` elements into the buffer.
  recursive integer function fill_buffer(queue, buffer, value, offset, count)
    type(c_ptr), intent(in) :: queue, buffer
    integer, intent(in) :: value, offset, count
    fill_buffer = clEnqueueFillBuffer(queue, buffer, value, 4_c_size_t, 4_c_size_t * offset, &
                                      4_c_size_t * count, 0, c_null_ptr, c_null_ptr)
  end function
end module
