! halo_hdf5.h.
module halo_f_hdf5
  use halo_f_axes
  use halo_f_call
  use halo_f_handles
  use halo_f_probe
  implicit none
  private
  public :: halo_hdf5_writer, halo_hdf5_field, halo_hdf5_scalar, halo_hdf5_writer_create
  public :: halo_hdf5_writer_destroy, halo_hdf5_save, halo_hdf5_finish, halo_hdf5_load
  public :: halo_hdf5_has, halo_hdf5_probe

  type, extends(handle) :: halo_hdf5_writer
  end type

  type :: halo_hdf5_field
    private
    character(:), allocatable :: name
    type(c_ptr) :: field = c_null_ptr
  end type

  interface halo_hdf5_field
    module procedure new_field
  end interface

  type :: halo_hdf5_probe
    private
    character(:), allocatable :: name
    type(c_ptr) :: probe = c_null_ptr
  end type

  interface halo_hdf5_probe
    module procedure new_probe
  end interface

  ! The value is in `f64` if it was made from a real, and else in `i64`.
  type :: halo_hdf5_scalar
    character(:), allocatable, private :: name
    logical, private :: is_real = .true.
    real(real64) :: f64 = 0
    integer(int64) :: i64 = 0
  end type

  interface halo_hdf5_scalar
    module procedure real_scalar, integer_scalar
  end interface

contains

  type(halo_hdf5_field) function new_field(name, field) result(new)
    character(*), intent(in) :: name
    type(halo_field), intent(in) :: field
    new%name = name
    new%field = field%ptr
  end function

  type(halo_hdf5_probe) function new_probe(name, probe) result(new)
    character(*), intent(in) :: name
    type(halo_probe), intent(in) :: probe
    new%name = name
    new%probe = probe%ptr
  end function

  type(halo_hdf5_scalar) function real_scalar(name, value) result(new)
    character(*), intent(in) :: name
    real(real64), intent(in) :: value
    new%name = name
    new%f64 = value
  end function

  type(halo_hdf5_scalar) function integer_scalar(name, value) result(new)
    character(*), intent(in) :: name
    integer(int64), intent(in) :: value
    new%name = name
    new%is_real = .false.
    new%i64 = value
  end function

  type(c_ptr) function describe_fields(c, fields) result(address)
    type(c_call), intent(inout) :: c
    type(halo_hdf5_field), intent(in) :: fields(:)
    type(c_halo_hdf5_field) :: c_fields(size(fields))
    integer :: i
    do i = 1, size(fields)
      associate (hdf5_field => c_fields(i))
        if (allocated(fields(i)%name)) hdf5_field%name = c%text(fields(i)%name)
        hdf5_field%field = fields(i)%field
      end associate
    end do
    address = c%keep(transfer(c_fields, bytes))
  end function

  subroutine describe_probes(c, probes, address, count)
    type(c_call), intent(inout) :: c
    type(halo_hdf5_probe), intent(in), optional :: probes(:)
    type(c_ptr), intent(out) :: address
    integer(c_int32_t), intent(out) :: count
    type(c_halo_hdf5_probe), allocatable :: c_probes(:)
    integer :: i
    count = 0
    if (present(probes)) count = size(probes, kind=c_int32_t)
    allocate (c_probes(count))
    do i = 1, count
      associate (hdf5_probe => c_probes(i))
        if (allocated(probes(i)%name)) hdf5_probe%name = c%text(probes(i)%name)
        hdf5_probe%probe = probes(i)%probe
      end associate
    end do
    address = c%keep(transfer(c_probes, bytes))
  end subroutine

  subroutine describe_scalars(c, scalars, address, count)
    type(c_call), intent(inout) :: c
    type(halo_hdf5_scalar), intent(in), optional :: scalars(:)
    type(c_ptr), intent(out) :: address
    integer(c_int32_t), intent(out) :: count
    type(c_halo_hdf5_scalar), allocatable :: c_scalars(:)
    integer :: i
    count = 0
    if (present(scalars)) count = size(scalars, kind=c_int32_t)
    allocate (c_scalars(count))
    do i = 1, count
      associate (hdf5_scalar => c_scalars(i), given => scalars(i))
        if (allocated(given%name)) hdf5_scalar%name = c%text(given%name)
        hdf5_scalar%type = merge(HALO_FLOAT64, HALO_INT64, given%is_real)
        hdf5_scalar%value = merge(transfer(given%f64, given%i64), given%i64, given%is_real)
      end associate
    end do
    address = c%keep(transfer(c_scalars, bytes))
  end subroutine

  subroutine halo_hdf5_writer_create(writer, fields, series, origin, length, bytes_per_part, &
                                     ierror, lower, upper, stride, as_floats, probes)
    type(halo_hdf5_writer), intent(out) :: writer
    type(halo_hdf5_field), intent(in) :: fields(:)
    logical, intent(in), optional :: series, as_floats
    integer, intent(in), optional :: lower(:), upper(:), stride(:)
    real(real64), intent(in), optional :: origin(:), length(:)
    integer(int64), intent(in), optional :: bytes_per_part
    integer, intent(out), optional :: ierror
    type(halo_hdf5_probe), intent(in), optional :: probes(:)
    type(c_halo_hdf5_desc) :: hdf5_desc
    type(c_ptr) :: c_fields
    type(c_call) :: c
    hdf5_desc%struct_size = c_sizeof(hdf5_desc)
    hdf5_desc%series = flag(series)
    call set_reals_per_axis(c, 'origin', origin, hdf5_desc%origin)
    call set_reals_per_axis(c, 'length', length, hdf5_desc%length)
    hdf5_desc%bytes_per_part = c%total('bytes_per_part', bytes_per_part)
    hdf5_desc%box = box_address(c, lower, upper)
    call set_strides(c, stride, hdf5_desc%stride)
    hdf5_desc%as_floats = flag(as_floats)
    call describe_probes(c, probes, hdf5_desc%probes, hdf5_desc%probe_count)
    c_fields = describe_fields(c, fields)
    if (size(fields) > 0) call c%share_refusal(context_of(fields(1)%field))
    if (c%ok()) c%status = c_halo_hdf5_writer_create(writer%ptr, c_fields, &
                                                     size(fields, kind=c_int32_t), hdf5_desc)
    call c%finish('halo_hdf5_writer_create', ierror)
  end subroutine

  subroutine halo_hdf5_writer_destroy(writer)
    type(halo_hdf5_writer), intent(inout) :: writer
    call c_halo_hdf5_writer_destroy(writer%ptr)
    writer%handle = handle()
  end subroutine

  subroutine halo_hdf5_save(writer, path, step, scalars, ierror)
    type(halo_hdf5_writer), intent(in) :: writer
    character(*), intent(in) :: path
    integer(int64), intent(in) :: step
    type(halo_hdf5_scalar), intent(in), optional :: scalars(:)
    integer, intent(out), optional :: ierror
    type(c_ptr) :: c_path, c_scalars
    integer(c_int32_t) :: count
    integer(int64) :: c_step
    type(c_call) :: c
    c_path = c%text(path)
    c_step = c%total('step', step)
    call describe_scalars(c, scalars, c_scalars, count)
    if (.not. c%ok()) c_path = c_null_ptr
    call c%take(c_halo_hdf5_save(writer%ptr, c_path, c_step, c_scalars, count))
    call c%finish('halo_hdf5_save', ierror)
  end subroutine

  subroutine halo_hdf5_finish(writer, ended, ierror)
    type(halo_hdf5_writer), intent(in) :: writer
    logical, intent(out), optional :: ended
    integer, intent(out), optional :: ierror
    logical(c_bool), target :: c_ended
    type(c_call) :: c
    c_ended = .false.
    c%status = c_halo_hdf5_finish(writer%ptr, merge(c_loc(c_ended), c_null_ptr, present(ended)))
    if (present(ended)) ended = c_ended
    call c%finish('halo_hdf5_finish', ierror)
  end subroutine

  subroutine halo_hdf5_load(path, fields, step, scalars, ierror, record, probes)
    character(*), intent(in) :: path
    type(halo_hdf5_field), intent(in) :: fields(:)
    integer(int64), intent(out), optional :: step
    type(halo_hdf5_scalar), intent(inout), optional :: scalars(:)
    integer, intent(out), optional :: ierror
    integer, intent(in), optional :: record
    type(halo_hdf5_probe), intent(in), optional :: probes(:)
    type(c_halo_hdf5_load_desc) :: hdf5_load_desc
    type(c_halo_hdf5_scalar), pointer :: loaded(:)
    type(c_ptr) :: c_path, c_fields, c_scalars
    integer(int64), target :: c_step
    integer(c_int32_t) :: count
    type(c_call) :: c
    integer :: i
    c_step = 0
    c_path = c%text(path)
    c_fields = describe_fields(c, fields)
    call describe_scalars(c, scalars, c_scalars, count)
    hdf5_load_desc%struct_size = c_sizeof(hdf5_load_desc)
    call describe_probes(c, probes, hdf5_load_desc%probes, hdf5_load_desc%probe_count)
    hdf5_load_desc%has_record = present(record)
    if (present(record)) then
      call c%require(record /= 0, 'record counts from 1, or back from -1')
      hdf5_load_desc%record = merge(record - 1, record, record > 0)
    end if
    if (size(fields) > 0) call c%share_refusal(context_of(fields(1)%field))
    if (c%ok()) c%status = c_halo_hdf5_load_with(c_path, c_fields, size(fields, kind=c_int32_t), &
                                                 c_loc(c_step), c_scalars, count, hdf5_load_desc)
    if (present(step)) step = c_step
    call c_f_pointer(c_scalars, loaded, [count])
    do i = 1, count
      if (scalars(i)%is_real) then
        scalars(i)%f64 = transfer(loaded(i)%value, scalars(i)%f64)
      else
        scalars(i)%i64 = loaded(i)%value
      end if
    end do
    call c%finish('halo_hdf5_load', ierror)
  end subroutine

  subroutine halo_hdf5_has(path, name, found, ierror)
    character(*), intent(in) :: path, name
    logical, intent(out) :: found
    integer, intent(out), optional :: ierror
    logical(c_bool), target :: c_found
    type(c_ptr) :: c_path, c_name
    type(c_call) :: c
    c_found = .false.
    c_path = c%text(path)
    c_name = c%text(name)
    c%status = c_halo_hdf5_has(c_path, c_name, c_loc(c_found))
    found = c_found
    call c%finish('halo_hdf5_has', ierror)
  end subroutine
end module
