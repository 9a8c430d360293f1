! A channel whose one message goes through a bridge that is written in Fortran.
module channel_tests
  use checks
  implicit none

contains

  integer(c_int) function post(user, message) bind(c)
    type(c_ptr), value :: user
    type(halo_message), intent(in) :: message
    integer(int32), pointer :: letter(:), data(:)
    call c_f_pointer(user, letter, [3])
    call c_f_pointer(message%data, data, [message%bytes / 4])
    if (message%outgoing) letter = data
    post = HALO_OK
  end function

  integer(c_int) function collect(user, message) bind(c)
    type(c_ptr), value :: user
    type(halo_message), intent(in) :: message
    integer(int32), pointer :: letter(:), data(:)
    call c_f_pointer(user, letter, [3])
    call c_f_pointer(message%data, data, [message%bytes / 4])
    if (.not. message%outgoing) data = letter + [1, 2, 3]
    collect = HALO_OK
  end function

  subroutine test_channels()
    type(halo_context) :: context
    type(halo_channel) :: channel
    type(halo_grid) :: grid
    type(halo_field) :: view
    type(c_ptr) :: queue, buffer
    integer(int32), target :: letter(3)
    integer(int32) :: values(3)
    integer(int64) :: bytes

    call halo_context_create(context, 1, bridge=halo_bridge(user=c_loc(letter), process_count=1, &
                                                            start=c_funloc(post), &
                                                            wait=c_funloc(collect)))
    call halo_channel_create(channel, context, [halo_link(from=0, to=0, bytes=12)], 'bridge')
    call halo_context_get_part(context, 0, queue=queue)
    call halo_channel_get_buffers(channel, 1, outgoing=buffer)
    call check(fill_buffer(queue, buffer, 40, 0, 3) == 0, 'the outgoing buffer can be filled')
    call halo_channel_begin(channel)
    call halo_channel_end(channel)

    call halo_channel_get_buffers(channel, 1, incoming=buffer)
    call halo_grid_create(grid, context, [3])
    call halo_field_create(view, grid, HALO_INT32, storage=[halo_storage(buffer, stride=1)])
    call halo_field_read(view, values)
    call check(all(values == [41, 42, 43]), 'the message passes through the bridge')
    call halo_channel_get_info(channel, bytes=bytes)
    call check(bytes == 12, 'a channel tells what it sends')
    call halo_context_get_stats(context, bytes=bytes)
    call check(bytes == 12, 'a context tells what it has sent')

    call halo_field_destroy(view)
    call halo_grid_destroy(grid)
    call halo_channel_destroy(channel)
    call halo_context_destroy(context)
  end subroutine
end module
