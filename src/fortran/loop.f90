! loop.h.
module halo_f_loop
  use halo_f_args
  use halo_f_axes
  use halo_f_call
  use halo_f_function
  use halo_f_grid
  use halo_f_handles
  use halo_f_plan
  use halo_f_reduction
  implicit none
  private
  public :: halo_loop, halo_loop_create, halo_loop_destroy, halo_loop_get_info
  public :: halo_loop_add_kernel, halo_loop_add_exchange, halo_loop_add_swap
  public :: halo_loop_set_value, halo_loop_set_steps, halo_loop_run, halo_loop_run_until

  type, extends(handle) :: halo_loop
    type(held_function), pointer, private :: functions => null()
    ! Of its grid. It is 0 in a handle that came from C.
    integer, private :: dimensions = 0
  end type

contains

  subroutine halo_loop_create(loop, grid, strict, no_overlap, replay, exchange_every, x_shell, &
                              runs_continue, threads, ierror)
    type(halo_loop), intent(out) :: loop
    type(halo_grid), intent(in) :: grid
    logical, intent(in), optional :: strict, no_overlap, replay, runs_continue
    integer, intent(in), optional :: exchange_every, x_shell, threads
    integer, intent(out), optional :: ierror
    type(c_halo_loop_desc) :: loop_desc
    type(c_call) :: c
    loop_desc%struct_size = c_sizeof(loop_desc)
    loop_desc%strict = flag(strict)
    loop_desc%no_overlap = flag(no_overlap)
    loop_desc%replay = flag(replay)
    loop_desc%exchange_every = c%natural('exchange_every', exchange_every)
    loop_desc%x_shell = c%natural('x_shell', x_shell)
    loop_desc%runs_continue = flag(runs_continue)
    loop_desc%threads = c%natural('threads', threads)
    call c%share_refusal(grid%context)
    if (c%ok()) c%status = c_halo_loop_create(loop%ptr, grid%ptr, loop_desc)
    loop%local_parts = grid%local_parts
    loop%context = grid%context
    loop%dimensions = dimensions_of(c, grid%ptr)
    call c%finish('halo_loop_create', ierror)
  end subroutine

  subroutine halo_loop_destroy(loop)
    type(halo_loop), intent(inout) :: loop
    call c_halo_loop_destroy(loop%ptr)
    call release_held(loop%functions)
    loop%handle = handle()
  end subroutine

  subroutine halo_loop_get_info(loop, steps, replays, deep_plan, description, ierror)
    type(halo_loop), intent(in) :: loop
    integer(int64), intent(out), optional :: steps, replays
    type(halo_plan), intent(out), optional :: deep_plan
    character(:), allocatable, intent(out), optional :: description
    integer, intent(out), optional :: ierror
    type(c_halo_loop_info) :: loop_info
    loop_info%struct_size = c_sizeof(loop_info)
    call finish('halo_loop_get_info', c_halo_loop_get_info(loop%ptr, loop_info), ierror)
    if (present(steps)) steps = loop_info%steps
    if (present(replays)) replays = loop_info%replays
    if (present(deep_plan)) deep_plan%handle = handle(loop_info%deep_plan, loop%local_parts)
    if (present(description)) call get_text(loop_info%description, description)
  end subroutine

  subroutine halo_loop_add_kernel(loop, source, name, args, radius, options, cells_per_item, &
                                  work_group, scatters, sides, lower, upper, function, any_thread, &
                                  uncut, granule, ierror, stencil, names, points, flat, &
                                  part_array, first_id, axes, kernels)
    type(halo_loop), intent(inout) :: loop
    character(*), intent(in), optional :: source, name, options, stencil, names, axes
    type(halo_arg), intent(in) :: args(:)
    integer, intent(in), optional :: radius, cells_per_item, work_group(:), sides
    integer, intent(in), optional :: lower(:), upper(:), granule(:), points(:, :), first_id(:)
    logical, intent(in), optional :: scatters, any_thread, uncut(:), flat, part_array
    class(halo_function), intent(in), optional :: function
    type(c_ptr), intent(in), optional :: kernels(:)
    integer, intent(out), optional :: ierror
    type(c_halo_kernel_desc) :: kernel_desc
    type(c_halo_arg) :: c_args(size(args))
    type(held_function), pointer :: held
    type(c_call) :: c
    integer :: i, dimensions
    do i = 1, size(args)
      c_args(i) = describe_arg(c, args(i), loop%local_parts)
    end do
    kernel_desc%struct_size = c_sizeof(kernel_desc)
    kernel_desc%source = c%text(source)
    kernel_desc%name = c%text(name)
    kernel_desc%args = c%keep(transfer(c_args, bytes))
    kernel_desc%arg_count = size(args, kind=c_int32_t)
    kernel_desc%radius = c%natural('radius', radius)
    kernel_desc%options = c%text(options)
    kernel_desc%cells_per_item = c%natural('cells_per_item', cells_per_item)
    call set_per_axis(c, 'work_group', work_group, ANY_AXES, kernel_desc%work_group)
    kernel_desc%scatters = flag(scatters)
    kernel_desc%sides = c%natural('sides', sides)
    kernel_desc%box = box_address(c, lower, upper)
    kernel_desc%any_thread = flag(any_thread)
    call set_flags_per_axis(c, 'uncut', uncut, ANY_AXES, kernel_desc%uncut)
    call set_per_axis(c, 'granule', granule, ANY_AXES, kernel_desc%granule)
    kernel_desc%stencil = c%text(stencil)
    kernel_desc%names = describe_names(c, args, present(stencil), names)
    dimensions = dimensions_of_args(c, args, loop%dimensions)
    kernel_desc%points = points_address(c, points, dimensions)
    if (present(points)) kernel_desc%point_count = size(points, 2, int64)
    kernel_desc%flat = flag(flat)
    kernel_desc%part_array = flag(part_array)
    if (kernel_desc%flat .or. present(points)) dimensions = 1
    kernel_desc%first_id = ids_address(c, 'first_id', first_id, dimensions)
    kernel_desc%axes = c%text(axes)
    kernel_desc%kernels = c%addresses('kernels', kernels, loop%local_parts)
    if (present(function)) then
      allocate (held)
      allocate (held%function, source=function)
      held%arg_count = size(args)
      held%next => loop%functions
      loop%functions => held
      kernel_desc%function = c_funloc(call_held)
      kernel_desc%user = c_loc(held)
    end if
    call c%share_refusal(loop%context)
    if (c%ok()) c%status = c_halo_loop_add_kernel(loop%ptr, kernel_desc)
    call c%finish('halo_loop_add_kernel', ierror)
  end subroutine

  subroutine halo_loop_add_exchange(loop, plan, fields, ierror)
    type(halo_loop), intent(in) :: loop
    type(halo_plan), intent(in) :: plan
    type(halo_field), intent(in), optional :: fields(:)
    integer, intent(out), optional :: ierror
    type(c_ptr) :: c_fields
    type(c_call) :: c
    c_fields = fields_for(c, plan, fields)
    call c%share_refusal(loop%context)
    if (c%ok()) c%status = c_halo_loop_add_exchange(loop%ptr, plan%ptr, c_fields)
    call c%finish('halo_loop_add_exchange', ierror)
  end subroutine

  subroutine halo_loop_add_swap(loop, a, b, ierror)
    type(halo_loop), intent(in) :: loop
    type(halo_field), intent(in) :: a, b
    integer, intent(out), optional :: ierror
    call finish('halo_loop_add_swap', c_halo_loop_add_swap(loop%ptr, a%ptr, b%ptr), ierror)
  end subroutine

  subroutine halo_loop_set_value(loop, kernel, arg, value, ierror)
    type(halo_loop), intent(in) :: loop
    integer, intent(in) :: kernel, arg
    type(halo_arg), intent(in) :: value
    integer, intent(out), optional :: ierror
    integer(c_int32_t) :: c_kernel, c_arg
    type(c_halo_arg) :: new
    type(c_call) :: c
    c_kernel = c%position('kernel', kernel)
    c_arg = c%position('arg', arg)
    new = describe_arg(c, value, loop%local_parts)
    if (c%ok()) c%status = c_halo_loop_set_value(loop%ptr, c_kernel, c_arg, new%value, new%size)
    call c%finish('halo_loop_set_value', ierror)
  end subroutine

  subroutine halo_loop_set_steps(loop, steps, ierror)
    type(halo_loop), intent(in) :: loop
    integer(int64), intent(in) :: steps
    integer, intent(out), optional :: ierror
    integer(int64) :: c_steps
    type(c_call) :: c
    c_steps = c%total('steps', steps)
    call c%share_refusal(loop%context)
    if (c%ok()) c%status = c_halo_loop_set_steps(loop%ptr, c_steps)
    call c%finish('halo_loop_set_steps', ierror)
  end subroutine

  subroutine halo_loop_run(loop, steps, ierror)
    type(halo_loop), intent(in) :: loop
    integer, intent(in) :: steps
    integer, intent(out), optional :: ierror
    integer(int64) :: c_steps
    type(c_call) :: c
    c_steps = c%total('steps', int(steps, int64))
    if (c%ok()) c%status = c_halo_loop_run(loop%ptr, c_steps)
    call c%finish('halo_loop_run', ierror)
  end subroutine

  subroutine halo_loop_run_until(loop, steps, reduction, limit, rises, lag, met, stop_steps, &
                                 result, ierror)
    type(halo_loop), intent(in) :: loop
    integer, intent(in) :: steps
    type(halo_reduction), intent(in) :: reduction
    real(real64), intent(in) :: limit
    logical, intent(in), optional :: rises
    integer, intent(in), optional :: lag
    logical, intent(out), optional :: met
    integer(int64), intent(out), optional :: stop_steps
    real(real64), intent(out), optional :: result
    integer, intent(out), optional :: ierror
    integer(int64) :: c_steps
    type(c_halo_stop_desc) :: stop_desc
    type(c_halo_stop_info) :: stop_info
    type(c_call) :: c
    stop_desc%struct_size = c_sizeof(stop_desc)
    stop_desc%reduction = reduction%ptr
    stop_desc%limit = limit
    stop_desc%rises = flag(rises)
    stop_desc%lag = c%natural('lag', lag)
    c_steps = c%total('steps', int(steps, int64))
    stop_info%struct_size = c_sizeof(stop_info)
    call c%share_refusal(loop%context)
    if (c%ok()) c%status = c_halo_loop_run_until(loop%ptr, c_steps, stop_desc, stop_info)
    if (present(met)) met = stop_info%met
    if (present(stop_steps)) stop_steps = stop_info%steps
    if (present(result)) result = stop_info%result
    call c%finish('halo_loop_run_until', ierror)
  end subroutine
end module
