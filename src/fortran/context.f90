! context.h and bridge.h.
module halo_f_context
  use halo_f_call
  use halo_f_handles
  implicit none
  private
  public :: halo_list_devices, halo_context_create, halo_context_destroy, halo_context_get_info
  public :: halo_context_get_part, halo_context_get_stats, halo_context_build, halo_context_finish
  public :: halo_context_agree, describe_context, finish_context

contains

  subroutine halo_list_devices(devices, ierror)
    type(c_ptr), allocatable, target, intent(out) :: devices(:)
    integer, intent(out), optional :: ierror
    integer(c_int32_t), target :: count
    type(c_call) :: c
    count = 0
    c%status = c_halo_list_devices(c_null_ptr, 0_c_int32_t, c_loc(count))
    allocate (devices(count))
    if (c%ok()) c%status = c_halo_list_devices(c_loc(devices), count, c_loc(count))
    call c%finish('halo_list_devices', ierror)
  end subroutine

  type(c_halo_context_desc) function describe_context(c, part_count, select, devices, queues, &
      context_per_device, profile, trace_path) result(context_desc)
    type(c_call), intent(inout) :: c
    integer, intent(in), optional :: part_count
    character(*), intent(in), optional :: select, trace_path
    type(c_ptr), intent(in), optional :: devices(:), queues(:)
    logical, intent(in), optional :: context_per_device, profile
    context_desc%struct_size = c_sizeof(context_desc)
    context_desc%part_count = c%natural('part_count', part_count)
    context_desc%select = c%text(select)
    context_desc%devices = c%addresses('devices', devices, 0)
    if (present(devices)) context_desc%device_count = size(devices, kind=c_int32_t)
    context_desc%queues = c%addresses('queues', queues, int(context_desc%part_count))
    if (present(queues)) context_desc%part_count = size(queues, kind=c_int32_t)
    context_desc%context_per_device = flag(context_per_device)
    context_desc%profile = flag(profile)
    context_desc%trace_path = c%text(trace_path)
    if (.not. c%ok()) context_desc%part_count = -1
  end function

  subroutine finish_context(c, name, context, ierror)
    type(c_call), intent(inout) :: c
    character(*), intent(in) :: name
    type(halo_context), intent(inout) :: context
    integer, intent(out), optional :: ierror
    integer :: count
    if (c%ok()) then
      call halo_context_get_info(context, local_part_count=count, ierror=c%status)
      context%local_parts = count
    end if
    call c%finish(name, ierror)
  end subroutine

  subroutine halo_context_create(context, part_count, select, devices, queues, context_per_device, &
                                 profile, trace_path, bridge, ierror)
    type(halo_context), intent(out) :: context
    integer, intent(in), optional :: part_count
    character(*), intent(in), optional :: select, trace_path
    type(c_ptr), intent(in), optional :: devices(:), queues(:)
    logical, intent(in), optional :: context_per_device, profile
    type(c_halo_bridge), intent(in), optional :: bridge
    integer, intent(out), optional :: ierror
    type(c_halo_context_desc) :: context_desc
    type(c_halo_bridge), target :: sized_bridge
    type(c_call) :: c
    context_desc = describe_context(c, part_count, select, devices, queues, context_per_device, &
                                    profile, trace_path)
    if (present(bridge)) then
      sized_bridge = bridge
      sized_bridge%struct_size = c_sizeof(sized_bridge)
      context_desc%bridge = c_loc(sized_bridge)
    end if
    call c%take(c_halo_context_create(context%ptr, context_desc))
    call finish_context(c, 'halo_context_create', context, ierror)
  end subroutine

  subroutine halo_context_destroy(context)
    type(halo_context), intent(inout) :: context
    call c_halo_context_destroy(context%ptr)
    context%handle = handle()
  end subroutine

  subroutine halo_context_get_info(context, part_count, first_part, local_part_count, bridge, &
                                   ierror)
    type(halo_context), intent(in) :: context
    integer, intent(out), optional :: part_count, first_part, local_part_count, ierror
    type(c_halo_bridge), pointer, intent(out), optional :: bridge
    type(c_halo_context_info) :: context_info
    context_info%struct_size = c_sizeof(context_info)
    call finish('halo_context_get_info', c_halo_context_get_info(context%ptr, context_info), ierror)
    if (present(part_count)) part_count = context_info%part_count
    if (present(first_part)) first_part = context_info%first_part
    if (present(local_part_count)) local_part_count = context_info%local_part_count
    if (present(bridge)) then
      nullify (bridge)
      if (c_associated(context_info%bridge)) call c_f_pointer(context_info%bridge, bridge)
    end if
  end subroutine

  subroutine halo_context_get_part(context, part, device, device_name, cl_context, queue, ierror)
    type(halo_context), intent(in) :: context
    integer, intent(in) :: part
    type(c_ptr), intent(out), optional :: device, cl_context, queue
    character(:), allocatable, intent(out), optional :: device_name
    integer, intent(out), optional :: ierror
    type(c_halo_part_info) :: part_info
    integer(c_int32_t) :: c_part
    type(c_call) :: c
    part_info%struct_size = c_sizeof(part_info)
    c_part = c%natural('part', part)
    if (c%ok()) c%status = c_halo_context_get_part(context%ptr, c_part, part_info)
    if (present(device)) device = part_info%device
    if (present(device_name)) call get_text(part_info%device_name, device_name)
    if (present(cl_context)) cl_context = part_info%context
    if (present(queue)) queue = part_info%queue
    call c%finish('halo_context_get_part', ierror)
  end subroutine

  subroutine halo_context_get_stats(context, messages, bytes, host_wait_seconds, profiled, &
                                    hidden_seconds, exposed_seconds, ierror)
    type(halo_context), intent(in) :: context
    integer(int64), intent(out), optional :: messages, bytes
    real(real64), intent(out), optional :: host_wait_seconds, hidden_seconds, exposed_seconds
    logical, intent(out), optional :: profiled
    integer, intent(out), optional :: ierror
    type(c_halo_stats) :: stats
    stats%struct_size = c_sizeof(stats)
    call finish('halo_context_get_stats', c_halo_context_get_stats(context%ptr, stats), ierror)
    if (present(messages)) messages = stats%messages
    if (present(bytes)) bytes = stats%bytes
    if (present(host_wait_seconds)) host_wait_seconds = stats%host_wait_seconds
    if (present(profiled)) profiled = stats%profiled
    if (present(hidden_seconds)) hidden_seconds = stats%hidden_seconds
    if (present(exposed_seconds)) exposed_seconds = stats%exposed_seconds
  end subroutine

  subroutine halo_context_build(context, part, source, program, options, ierror)
    type(halo_context), intent(in) :: context
    integer, intent(in) :: part
    character(*), intent(in) :: source
    type(c_ptr), target, intent(out) :: program
    character(*), intent(in), optional :: options
    integer, intent(out), optional :: ierror
    type(c_ptr) :: c_source, c_options
    integer(c_int32_t) :: c_part
    type(c_call) :: c
    program = c_null_ptr
    c_part = c%natural('part', part)
    c_source = c%text(source)
    c_options = c%text(options)
    if (c%ok()) c%status = c_halo_context_build(context%ptr, c_part, c_source, c_options, &
                                                c_loc(program))
    call c%finish('halo_context_build', ierror)
  end subroutine

  subroutine halo_context_finish(context, ierror)
    type(halo_context), intent(in) :: context
    integer, intent(out), optional :: ierror
    call finish('halo_context_finish', c_halo_context_finish(context%ptr), ierror)
  end subroutine

  subroutine halo_context_agree(context, status, subject, value, ierror)
    type(halo_context), intent(in) :: context
    integer, intent(in) :: status
    character(*), intent(in), optional :: subject
    integer(int64), intent(in), optional :: value
    integer, intent(out), optional :: ierror
    integer(int64) :: c_value
    type(c_ptr) :: c_subject
    type(c_call) :: c
    c_value = 0
    if (present(value)) c_value = value
    c_subject = c%text(subject)
    c%status = c_halo_context_agree(context%ptr, int(status, c_int), c_subject, c_value)
    call c%finish('halo_context_agree', ierror)
  end subroutine
end module
