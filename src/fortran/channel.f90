! channel.h.
module halo_f_channel
  use halo_f_call
  use halo_f_handles
  implicit none
  private
  public :: halo_channel, halo_channel_create, halo_channel_destroy, halo_channel_get_info
  public :: halo_channel_get_buffers, halo_channel_begin, halo_channel_end, get_exchange_totals

  type, extends(handle) :: halo_channel
  end type

contains

  subroutine halo_channel_create(channel, context, links, transport, ierror)
    type(halo_channel), intent(out) :: channel
    type(halo_context), intent(in) :: context
    type(c_halo_link), intent(in) :: links(:)
    character(*), intent(in), optional :: transport
    integer, intent(out), optional :: ierror
    type(c_halo_channel_desc) :: channel_desc
    type(c_call) :: c
    channel_desc%struct_size = c_sizeof(channel_desc)
    channel_desc%links = c%keep(transfer(links, bytes))
    channel_desc%link_count = size(links, kind=c_int32_t)
    channel_desc%transport = c%text(transport)
    c%status = c_halo_channel_create(channel%ptr, context%ptr, channel_desc)
    channel%local_parts = context%local_parts
    call c%finish('halo_channel_create', ierror)
  end subroutine

  subroutine halo_channel_destroy(channel)
    type(halo_channel), intent(inout) :: channel
    call c_halo_channel_destroy(channel%ptr)
    channel%handle = handle()
  end subroutine

  subroutine get_exchange_totals(exchange_info, messages, bytes, buffer_bytes, table_bytes)
    type(c_halo_exchange_info), intent(in) :: exchange_info
    integer(int64), intent(out), optional :: messages, bytes, buffer_bytes, table_bytes
    if (present(messages)) messages = exchange_info%messages
    if (present(bytes)) bytes = exchange_info%bytes
    if (present(buffer_bytes)) buffer_bytes = exchange_info%buffer_bytes
    if (present(table_bytes)) table_bytes = exchange_info%table_bytes
  end subroutine

  subroutine halo_channel_get_info(channel, messages, bytes, buffer_bytes, table_bytes, transport, &
                                   description, ierror)
    type(halo_channel), intent(in) :: channel
    integer(int64), intent(out), optional :: messages, bytes, buffer_bytes, table_bytes
    character(:), allocatable, intent(out), optional :: transport, description
    integer, intent(out), optional :: ierror
    type(c_halo_exchange_info) :: exchange_info
    exchange_info%struct_size = c_sizeof(exchange_info)
    call finish('halo_channel_get_info', c_halo_channel_get_info(channel%ptr, exchange_info), &
                ierror)
    call get_exchange_totals(exchange_info, messages, bytes, buffer_bytes, table_bytes)
    if (present(transport)) call get_text(exchange_info%transport, transport)
    if (present(description)) call get_text(exchange_info%description, description)
  end subroutine

  subroutine halo_channel_get_buffers(channel, link, outgoing, incoming, ierror)
    type(halo_channel), intent(in) :: channel
    integer, intent(in) :: link
    type(c_ptr), intent(out), optional :: outgoing, incoming
    integer, intent(out), optional :: ierror
    type(c_ptr), target :: buffers(2)
    integer(c_int32_t) :: c_link
    type(c_call) :: c
    buffers = c_null_ptr
    c_link = c%position('link', link)
    if (c%ok()) c%status = c_halo_channel_get_buffers(channel%ptr, c_link, c_loc(buffers(1)), &
                                                      c_loc(buffers(2)))
    if (present(outgoing)) outgoing = buffers(1)
    if (present(incoming)) incoming = buffers(2)
    call c%finish('halo_channel_get_buffers', ierror)
  end subroutine

  subroutine halo_channel_begin(channel, after, ierror)
    type(halo_channel), intent(in) :: channel
    type(c_ptr), intent(in), optional :: after(:)
    integer, intent(out), optional :: ierror
    type(c_ptr) :: c_after
    type(c_call) :: c
    c_after = c%addresses('after', after, channel%local_parts)
    if (c%ok()) c%status = c_halo_channel_begin(channel%ptr, c_after)
    call c%finish('halo_channel_begin', ierror)
  end subroutine

  subroutine halo_channel_end(channel, done, ierror)
    type(halo_channel), intent(in) :: channel
    type(c_ptr), intent(inout), optional :: done(:)
    integer, intent(out), optional :: ierror
    type(c_ptr) :: c_done
    type(c_call) :: c
    c_done = c%addresses('done', done, channel%local_parts)
    if (c%ok()) c%status = c_halo_channel_end(channel%ptr, c_done)
    call get_events(c_done, done)
    call c%finish('halo_channel_end', ierror)
  end subroutine
end module
