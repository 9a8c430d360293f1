! plan.h.
module halo_f_plan
  use halo_f_call
  use halo_f_channel
  use halo_f_fills
  use halo_f_handles
  use halo_f_plan_options
  implicit none
  private
  public :: halo_plan, halo_plan_create, halo_plan_destroy, halo_plan_get_info, halo_plan_begin
  public :: halo_plan_end, halo_plan_exchange, fields_for

  type, extends(handle) :: halo_plan
    integer, private :: field_count = 0
  end type

contains

  ! The array of fields that stand in for the plan's own, or NULL.
  type(c_ptr) function fields_for(c, plan, fields)
    type(c_call), intent(inout) :: c
    type(halo_plan), intent(in) :: plan
    type(halo_field), intent(in), optional :: fields(:)
    integer :: i
    fields_for = c_null_ptr
    if (.not. present(fields)) return
    fields_for = c%addresses('fields', [(fields(i)%ptr, i = 1, size(fields))], plan%field_count)
  end function

  subroutine halo_plan_create(plan, fields, corners, fills, subsets, reverse, copies, &
                              redistribute, transport, poison, loopback, name, faces_only, ierror)
    type(halo_plan), intent(out) :: plan
    type(halo_field), intent(in) :: fields(:)
    logical, intent(in), optional :: corners, redistribute, poison, loopback, faces_only
    type(halo_plan_fill), intent(in), optional :: fills(:)
    type(halo_subset), intent(in), optional :: subsets(:)
    integer, intent(in), optional :: reverse
    type(halo_plan_copy), intent(in), optional :: copies(:)
    character(*), intent(in), optional :: transport, name
    integer, intent(out), optional :: ierror
    type(c_halo_plan_desc) :: plan_desc
    type(c_halo_plan_fill), allocatable :: c_fills(:)
    type(c_halo_subset) :: c_subsets(size(fields))
    type(c_halo_plan_copy), allocatable :: c_copies(:)
    type(c_ptr) :: c_fields
    type(c_call) :: c
    character(:), allocatable :: cause
    integer :: i
    plan_desc%struct_size = c_sizeof(plan_desc)
    plan_desc%corners = flag(corners)
    plan_desc%faces_only = flag(faces_only)
    plan_desc%reverse = c%natural('reverse', reverse)
    plan_desc%redistribute = flag(redistribute)
    plan_desc%transport = c%text(transport)
    plan_desc%poison = flag(poison)
    plan_desc%loopback = flag(loopback)
    plan_desc%name = c%text(name)
    if (present(fills)) then
      allocate (c_fills(size(fills)))
      do i = 1, size(fills)
        c_fills(i) = describe_plan_fill(c, fills(i), fields)
      end do
      plan_desc%fills = c%keep(transfer(c_fills, bytes))
      plan_desc%fill_count = size(fills, kind=c_int32_t)
    end if
    if (present(subsets)) then
      call c%require_length('subsets', size(subsets), size(fields))
      do i = 1, min(size(subsets), size(fields))
        c_subsets(i) = describe_subset(c, subsets(i), fields(i))
      end do
      plan_desc%subsets = c%keep(transfer(c_subsets, bytes))
    end if
    if (present(copies)) then
      allocate (c_copies(size(copies)))
      do i = 1, size(copies)
        c_copies(i) = describe_copy(c, copies(i))
      end do
      plan_desc%copies = c%keep(transfer(c_copies, bytes))
      plan_desc%copy_count = size(copies, kind=c_int32_t)
    end if
    plan%field_count = size(fields)
    c_fields = fields_for(c, plan, fields)
    if (.not. c%ok()) then
      ! C numbers failed plans too. It quotes an unknown transport, and so passes the cause on.
      plan_desc = c_halo_plan_desc(c_sizeof(plan_desc))
      call get_text(c_halo_last_error(), cause)
      plan_desc%transport = c%text(cause)
    end if
    call c%take(c_halo_plan_create(plan%ptr, c_fields, size(fields, kind=c_int32_t), plan_desc))
    if (c%ok()) plan%local_parts = fields(1)%local_parts
    call c%finish('halo_plan_create', ierror)
  end subroutine

  subroutine halo_plan_destroy(plan)
    type(halo_plan), intent(inout) :: plan
    call c_halo_plan_destroy(plan%ptr)
    plan%handle = handle()
  end subroutine

  subroutine halo_plan_get_info(plan, messages, bytes, buffer_bytes, table_bytes, transport, &
                                description, ierror)
    type(halo_plan), intent(in) :: plan
    integer(int64), intent(out), optional :: messages, bytes, buffer_bytes, table_bytes
    character(:), allocatable, intent(out), optional :: transport, description
    integer, intent(out), optional :: ierror
    type(c_halo_exchange_info) :: exchange_info
    exchange_info%struct_size = c_sizeof(exchange_info)
    call finish('halo_plan_get_info', c_halo_plan_get_info(plan%ptr, exchange_info), ierror)
    call get_exchange_totals(exchange_info, messages, bytes, buffer_bytes, table_bytes)
    if (present(transport)) call get_text(exchange_info%transport, transport)
    if (present(description)) call get_text(exchange_info%description, description)
  end subroutine

  subroutine halo_plan_begin(plan, fields, after, done, ierror)
    type(halo_plan), intent(in) :: plan
    type(halo_field), intent(in), optional :: fields(:)
    type(c_ptr), intent(in), optional :: after(:)
    type(c_ptr), intent(inout), optional :: done(:)
    integer, intent(out), optional :: ierror
    type(c_ptr) :: c_fields, c_after, c_done
    type(c_call) :: c
    c_fields = fields_for(c, plan, fields)
    c_after = c%addresses('after', after, plan%local_parts)
    c_done = c%addresses('done', done, plan%local_parts)
    if (c%ok()) c%status = c_halo_plan_begin(plan%ptr, c_fields, c_after, c_done)
    call get_events(c_done, done)
    call c%finish('halo_plan_begin', ierror)
  end subroutine

  subroutine halo_plan_end(plan, after, done, ierror)
    type(halo_plan), intent(in) :: plan
    type(c_ptr), intent(in), optional :: after(:)
    type(c_ptr), intent(inout), optional :: done(:)
    integer, intent(out), optional :: ierror
    type(c_ptr) :: c_after, c_done
    type(c_call) :: c
    c_after = c%addresses('after', after, plan%local_parts)
    c_done = c%addresses('done', done, plan%local_parts)
    if (c%ok()) c%status = c_halo_plan_end(plan%ptr, c_after, c_done)
    call get_events(c_done, done)
    call c%finish('halo_plan_end', ierror)
  end subroutine

  subroutine halo_plan_exchange(plan, fields, ierror)
    type(halo_plan), intent(in) :: plan
    type(halo_field), intent(in), optional :: fields(:)
    integer, intent(out), optional :: ierror
    type(c_ptr) :: c_fields
    type(c_call) :: c
    c_fields = fields_for(c, plan, fields)
    if (c%ok()) c%status = c_halo_plan_exchange(plan%ptr, c_fields)
    call c%finish('halo_plan_exchange', ierror)
  end subroutine
end module
