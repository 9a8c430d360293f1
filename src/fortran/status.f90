! status.h, and the passing of text from C.
module halo_f_status
  use halo_c
  implicit none
  private
  public :: halo_version, halo_status_name, halo_last_error, halo_set_error, get_text

  interface
    integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  integer function halo_version()
    halo_version = c_halo_version()
  end function

  function halo_status_name(status) result(name)
    integer, intent(in) :: status
    character(:), allocatable :: name
    call get_text(c_halo_status_name(int(status, c_int)), name)
  end function

  function halo_last_error() result(message)
    character(:), allocatable :: message
    call get_text(c_halo_last_error(), message)
  end function

  recursive integer function halo_set_error(status, message)
    integer, intent(in) :: status
    character(*), intent(in) :: message
    character(len(message) + 1), target :: ended
    ended = trim(message) // c_null_char
    halo_set_error = c_halo_set_error(int(status, c_int), c_loc(ended))
  end function

  ! NULL gives an empty text.
  subroutine get_text(address, text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable, intent(out) :: text
    character(kind=c_char), pointer :: letters(:)
    text = ''
    if (.not. c_associated(address)) return
    call c_f_pointer(address, letters, [strlen(address)])
    text = transfer(letters, repeat(' ', size(letters)))
  end subroutine
end module
