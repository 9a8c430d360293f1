/* "peer" between NVIDIA's GPUs, whose OpenCL driver has no call that takes the link between them.
 *
 * The CUDA driver allocates a link's two buffers, each on its own card, and OpenCL imports them
 * through cl_khr_external_memory. OpenCL holds them between exchanges, and lends them for the copy:
 * 1. Once a part is ready, OpenCL releases its buffers.
 * 2. CUDA copies, on a stream of the producer's card.
 * 3. OpenCL acquires the buffers again.
 * The host waits between these, so all are left to the receive, which follows the interior's
 * launch.
 *
 * The driver's library is found at run time, so the little that is needed of its interface is
 * declared here. */
#include "base/arithmetic.h"
#include "base/system.h"
#include "transport/route.h"

#include <unistd.h>

enum {
    CUDA_PINNED = 1,
    CUDA_FILE_DESCRIPTOR = 1,
    CUDA_ON_DEVICE = 1,
    CUDA_READ_WRITE = 3,
    CUDA_LEAST_GRANULARITY = 0,
    CUDA_NON_BLOCKING = 1,
    OPAQUE_FD_KHR = 0x2060,
    DEVICE_HANDLE_LIST_KHR = 0x2051
};

typedef struct {
    int type, handle_types, location_type, ordinal;
    void *for_windows;
    unsigned char flags[8];
} cuda_allocation;

typedef struct {
    int location_type, ordinal, flags;
} cuda_access;

/* Each call's name, the suffix of its current version, and its parameters. All return an int. */
#define CUDA_CALLS(X)                                                                              \
    X(cuGetErrorName, "", (int, const char **))                                                    \
    X(cuInit, "", (unsigned))                                                                      \
    X(cuDeviceGetCount, "", (int *))                                                               \
    X(cuDeviceGet, "", (int *, int))                                                               \
    X(cuDeviceGetUuid, "_v2", (void *, int))                                                       \
    X(cuDeviceCanAccessPeer, "", (int *, int, int))                                                \
    X(cuDevicePrimaryCtxRetain, "", (void **, int))                                                \
    X(cuDevicePrimaryCtxRelease, "_v2", (int))                                                     \
    X(cuCtxPushCurrent, "_v2", (void *))                                                           \
    X(cuCtxPopCurrent, "_v2", (void **))                                                           \
    X(cuMemGetAllocationGranularity, "", (size_t *, const cuda_allocation *, int))                 \
    X(cuMemCreate, "", (uint64_t *, size_t, const cuda_allocation *, uint64_t))                    \
    X(cuMemRelease, "", (uint64_t))                                                                \
    X(cuMemExportToShareableHandle, "", (void *, uint64_t, int, uint64_t))                         \
    X(cuMemAddressReserve, "", (uint64_t *, size_t, size_t, uint64_t, uint64_t))                   \
    X(cuMemAddressFree, "", (uint64_t, size_t))                                                    \
    X(cuMemMap, "", (uint64_t, size_t, size_t, uint64_t, uint64_t))                                \
    X(cuMemUnmap, "", (uint64_t, size_t))                                                          \
    X(cuMemSetAccess, "", (uint64_t, size_t, const cuda_access *, size_t))                         \
    X(cuStreamCreate, "", (void **, unsigned))                                                     \
    X(cuStreamDestroy, "_v2", (void *))                                                            \
    X(cuStreamSynchronize, "", (void *))                                                           \
    X(cuMemcpyDtoDAsync, "_v2", (uint64_t, uint64_t, size_t, void *))

/* A part's device, as CUDA knows it. */
typedef struct {
    int handle;
    void *context; /* its primary context, once the part has had to send */
    cuda_allocation allocation;
    size_t granularity; /* 0 until the card is found */
} cuda_card;

/* It lasts as long as the halo_context, since a CUDA context is slow to make. */
typedef struct {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments make up a declaration */
#define DECLARE(name, version, parameters) int(*name) parameters;
    CUDA_CALLS(DECLARE)
    cl_mem(CL_API_CALL *import)(cl_context, const cl_ulong *, cl_mem_flags, size_t, void *,
                                cl_int *);
    bool started;
    cuda_card cards[HALO_MAX_LOCAL_PARTS]; /* per local part */
} cuda_driver;

typedef struct {
    uint64_t handle, address;
    bool is_created, is_mapped;
} shared_memory;

typedef struct {
    const cuda_driver *cuda;
    const hl_link *link;
    const cuda_card *source, *target;
    size_t granularity, bytes; /* of each end */
    shared_memory out, in;
    void *stream; /* in the source's context */
} link_state;

typedef struct {
    HL_LIST(cl_mem) buffers;
    cl_event handed_over; /* the last release or acquire */
    bool is_acquired;
} part_state;

typedef struct {
    part_state parts[HALO_MAX_LOCAL_PARTS];
    link_state *links; /* like the route's by_source */
} route_state;

static halo_status check(const cuda_driver *cuda, int code, const char *call)
{
    if (code == 0) {
        return HALO_OK;
    }
    const char *name = NULL;
    cuda->cuGetErrorName(code, &name);
    return HL_FAIL(HALO_ERROR_OPENCL, "%s failed with %s (%d)", call,
                   name != NULL ? name : "an unknown error", code);
}

#define CUDA_CALL(cuda, name, ...) check(cuda, (cuda)->name(__VA_ARGS__), #name)

static halo_status start_driver(cuda_driver *cuda)
{
#define FIND(name, version, parameters)                                                            \
    HL_TRY(hl_find_function("libcuda.so.1", #name version, &cuda->name));
    CUDA_CALLS(FIND)
    /* This is OpenCL 3.0's, and the library must still link with older loaders. */
    HL_TRY(hl_find_function(NULL, "clCreateBufferWithProperties", &cuda->import));
    HL_TRY(CUDA_CALL(cuda, cuInit, 0));
    cuda->started = true;
    return HALO_OK;
}

static void free_driver(void *state)
{
    cuda_driver *cuda = state;
    for (size_t i = 0; i < HL_COUNT(cuda->cards); i++) {
        if (cuda->cards[i].context != NULL) {
            cuda->cuDevicePrimaryCtxRelease(cuda->cards[i].handle);
        }
    }
}

static cuda_driver *driver_of(halo_context *context)
{
    return hl_attached(context, sizeof(cuda_driver), free_driver);
}

/* CUDA and OpenCL may number the cards differently, but give each the same UUID. */
static halo_status find_card(cuda_driver *cuda, const hl_part *part)
{
    cuda_card *card = &cuda->cards[part->local];
    if (card->granularity > 0) {
        return HALO_OK;
    }
    const hl_identity identity = part->device.identity;
    int count = 0;
    HL_TRY(CUDA_CALL(cuda, cuDeviceGetCount, &count));
    for (int ordinal = 0; ordinal < count; ordinal++) {
        unsigned char uuid[sizeof identity.uuid];
        HL_TRY(CUDA_CALL(cuda, cuDeviceGet, &card->handle, ordinal));
        HL_TRY(CUDA_CALL(cuda, cuDeviceGetUuid, uuid, card->handle));
        if (memcmp(uuid, identity.uuid, sizeof uuid) == 0) {
            card->allocation = (cuda_allocation){CUDA_PINNED, CUDA_FILE_DESCRIPTOR, CUDA_ON_DEVICE,
                                                 .ordinal = ordinal};
            return CUDA_CALL(cuda, cuMemGetAllocationGranularity, &card->granularity,
                             &card->allocation, CUDA_LEAST_GRANULARITY);
        }
    }
    return HL_FAIL(HALO_ERROR_UNSUPPORTED, "CUDA lists no card with the UUID of part %u's device",
                   part->number);
}

/* Starts CUDA, but makes no context yet. Each card must reach the other's memory. */
static halo_status find_peers(cuda_driver *cuda, const hl_link *link)
{
    if (!cuda->started) {
        HL_TRY(start_driver(cuda));
    }
    HL_TRY(find_card(cuda, link->source));
    HL_TRY(find_card(cuda, link->target));
    const int source = cuda->cards[link->source->local].handle;
    const int target = cuda->cards[link->target->local].handle;
    int there = 1;
    int back = 1;
    if (source != target) {
        HL_TRY(CUDA_CALL(cuda, cuDeviceCanAccessPeer, &there, source, target));
        HL_TRY(CUDA_CALL(cuda, cuDeviceCanAccessPeer, &back, target, source));
    }
    if (!there || !back) {
        return HL_FAIL(HALO_ERROR_UNSUPPORTED, "CUDA reports no peer access between their cards");
    }
    return HALO_OK;
}

static hl_fitness assess(const hl_link *link)
{
    const bool both_import = link->source->device.acquire_external != NULL &&
                             link->target->device.acquire_external != NULL;
    const char *need = "both need NVIDIA's driver, with cl_khr_external_memory_opaque_fd";
    return (hl_fitness){.obstacle = both_import ? NULL : need};
}

static bool joins_two_cards(halo_context *context, const hl_link *link)
{
    cuda_driver *cuda = driver_of(context);
    return link->source->device.id != link->target->device.id && cuda != NULL &&
           find_peers(cuda, link) == HALO_OK;
}

/* The thread may have a current context of the program's own, so ours goes on top for a while. */
static halo_status in_context(link_state *state, halo_status (*work)(link_state *state))
{
    void *popped = NULL;
    HL_TRY(CUDA_CALL(state->cuda, cuCtxPushCurrent, state->source->context));
    const halo_status status = work(state);
    state->cuda->cuCtxPopCurrent(&popped);
    return status;
}

static halo_status allocate(const link_state *state, const cuda_card *card, shared_memory *memory)
{
    const cuda_driver *cuda = state->cuda;
    const cuda_access access[] = {
        {CUDA_ON_DEVICE, state->source->allocation.ordinal, CUDA_READ_WRITE},
        {CUDA_ON_DEVICE, state->target->allocation.ordinal, CUDA_READ_WRITE}};
    const size_t card_count = state->source->handle == state->target->handle ? 1 : 2;
    HL_TRY(CUDA_CALL(cuda, cuMemCreate, &memory->handle, state->bytes, &card->allocation, 0));
    memory->is_created = true;
    HL_TRY(CUDA_CALL(cuda, cuMemAddressReserve, &memory->address, state->bytes, state->granularity,
                     0, 0));
    HL_TRY(CUDA_CALL(cuda, cuMemMap, memory->address, state->bytes, 0, memory->handle, 0));
    memory->is_mapped = true;
    return CUDA_CALL(cuda, cuMemSetAccess, memory->address, state->bytes, access, card_count);
}

static halo_status open_link(link_state *state)
{
    HL_TRY(allocate(state, state->source, &state->out));
    HL_TRY(allocate(state, state->target, &state->in));
    return CUDA_CALL(state->cuda, cuStreamCreate, &state->stream, CUDA_NON_BLOCKING);
}

static halo_status import(hl_route *route, const link_state *state, const hl_part *part,
                          const shared_memory *memory, cl_mem *buffer)
{
    halo_channel *channel = route->channel;
    part_state *holder = &((route_state *)route->state)->parts[part->local];
    HL_TRY(HL_RESERVE(channel->buffers, channel->buffers.count + 1));
    int descriptor = -1;
    HL_TRY(CUDA_CALL(state->cuda, cuMemExportToShareableHandle, &descriptor, memory->handle,
                     CUDA_FILE_DESCRIPTOR, 0));
    /* The list of devices ends with a 0, and so do the properties. */
    const cl_ulong properties[] = {OPAQUE_FD_KHR,
                                   (cl_ulong)descriptor,
                                   DEVICE_HANDLE_LIST_KHR,
                                   (uintptr_t)part->device.id,
                                   0,
                                   0};
    cl_int code = CL_SUCCESS;
    *buffer = state->cuda->import(part->opencl_context->handle, properties, CL_MEM_READ_WRITE,
                                  state->bytes, NULL, &code);
    /* Only an import that succeeds takes the descriptor over. */
    if (code != CL_SUCCESS) {
        close(descriptor);
        return hl_check(code, "clCreateBufferWithProperties", &part->device);
    }
    channel->buffers.items[channel->buffers.count++] = *buffer;
    channel->info.buffer_bytes += state->link->bytes;
    return HL_PUSH(holder->buffers, *buffer);
}

static halo_status add_link(hl_route *route, cuda_driver *cuda, hl_link *link, link_state *state)
{
    if (find_peers(cuda, link) != HALO_OK) {
        return hl_refuse_link(route->transport, link, halo_last_error());
    }
    cuda_card *source = &cuda->cards[link->source->local];
    const cuda_card *target = &cuda->cards[link->target->local];
    if (source->context == NULL) {
        HL_TRY(CUDA_CALL(cuda, cuDevicePrimaryCtxRetain, &source->context, source->handle));
    }
    /* Both cards map both ends, and granularities are powers of two. */
    const int64_t granularity = hl_max((int64_t)source->granularity, (int64_t)target->granularity);
    *state = (link_state){cuda,
                          link,
                          source,
                          target,
                          .granularity = (size_t)granularity,
                          .bytes = (size_t)hl_round_up((int64_t)link->bytes, granularity)};
    HL_TRY(in_context(state, open_link));
    HL_TRY(import(route, state, link->source, &state->out, &link->out.buffer));
    return import(route, state, link->target, &state->in, &link->in.buffer);
}

/* Gives OpenCL the buffers of the feeder's parts. */
static halo_status acquire(const hl_route *route, hl_feeder feeder)
{
    route_state *state = route->state;
    HL_TRY(hl_await_neighbours(route, feeder));
    HL_EACH_PART (part, feeder) {
        part_state *holder = &state->parts[part->local];
        if (holder->buffers.count > 0) {
            HL_TRY(HL_ENQUEUE(&part->upload, &holder->handed_over, (hl_label){0},
                              part->device.acquire_external, (cl_uint)holder->buffers.count,
                              holder->buffers.items));
            holder->is_acquired = true;
            HL_TRY(hl_queue_wait_for(&part->compute, holder->handed_over));
        }
    }
    return HALO_OK;
}

static halo_status create(hl_route *route)
{
    cuda_driver *cuda = driver_of(route->channel->context);
    if (cuda == NULL) {
        return HALO_ERROR_MEMORY;
    }
    route_state *state = NULL;
    HL_TRY(HL_NEW(state, 1));
    route->state = state;
    route->channel->blocks_host = true;
    HL_TRY(HL_NEW(state->links, route->count));
    for (size_t i = 0; i < route->count; i++) {
        HL_TRY(add_link(route, cuda, route->by_source[i], &state->links[i]));
    }
    return acquire(route, hl_caller(route->channel->context));
}

/* The host waits for the ready event, since a release that a user event holds up blocks anyway. */
static halo_status release(const hl_route *route, hl_feeder feeder)
{
    route_state *state = route->state;
    HL_EACH_PART (part, feeder) {
        part_state *holder = &state->parts[part->local];
        if (holder->buffers.count > 0) {
            HL_TRY(hl_host_wait(part, route->channel->ready[part->local], "pack"));
            HL_TRY(HL_ENQUEUE(&part->download, &holder->handed_over, (hl_label){0},
                              part->device.release_external, (cl_uint)holder->buffers.count,
                              holder->buffers.items));
            holder->is_acquired = false;
            HL_TRY(hl_host_wait(part, holder->handed_over, "release"));
        }
    }
    return HALO_OK;
}

static halo_status start_copy(link_state *state)
{
    return CUDA_CALL(state->cuda, cuMemcpyDtoDAsync, state->in.address, state->out.address,
                     (size_t)state->link->bytes, state->stream);
}

static halo_status await_copy(link_state *state)
{
    const int64_t start = hl_nanoseconds();
    HL_TRY(CUDA_CALL(state->cuda, cuStreamSynchronize, state->stream));
    hl_note_wait(state->link->source, start, (hl_label){"host wait", "peer copy"});
    return HALO_OK;
}

static halo_status on_outgoing_links(const hl_route *route, hl_feeder feeder,
                                     halo_status (*work)(link_state *state))
{
    const route_state *state = route->state;
    for (size_t i = 0; i < route->count; i++) {
        if (hl_feeds(feeder, route->by_source[i]->source)) {
            HL_TRY(in_context(&state->links[i], work));
        }
    }
    return HALO_OK;
}

static halo_status copy(const hl_route *route, hl_feeder feeder)
{
    HL_TRY(hl_await_neighbours(route, feeder));
    HL_TRY(on_outgoing_links(route, feeder, start_copy));
    return on_outgoing_links(route, feeder, await_copy);
}

static void free_memory(const link_state *state, const shared_memory *memory)
{
    if (memory->is_mapped) {
        state->cuda->cuMemUnmap(memory->address, state->bytes);
    }
    if (memory->address != 0) {
        state->cuda->cuMemAddressFree(memory->address, state->bytes);
    }
    if (memory->is_created) {
        state->cuda->cuMemRelease(memory->handle);
    }
}

static halo_status close_link(link_state *state)
{
    if (state->stream != NULL) {
        /* A failure may have left a copy under way. */
        state->cuda->cuStreamSynchronize(state->stream);
        state->cuda->cuStreamDestroy(state->stream);
    }
    free_memory(state, &state->out);
    free_memory(state, &state->in);
    return HALO_OK;
}

static void destroy(hl_route *route)
{
    route_state *state = route->state;
    HL_EACH_PART (part, hl_caller(route->channel->context)) {
        part_state *holder = &state->parts[part->local];
        /* The driver never frees a buffer that is still acquired, and clReleaseContext then hangs.
         */
        if (holder->is_acquired) {
            hl_for_each_queue(part, hl_queue_settle);
            part->device.release_external(part->download.handle, (cl_uint)holder->buffers.count,
                                          holder->buffers.items, 0, NULL, NULL);
            hl_queue_settle(&part->download);
        }
        hl_event_release(&holder->handed_over);
        free(holder->buffers.items);
    }
    for (size_t i = 0; state->links != NULL && i < route->count; i++) {
        if (state->links[i].cuda != NULL) {
            in_context(&state->links[i], close_link);
        }
    }
    free(state->links);
}

const hl_transport hl_cuda_peer = {
    .name = "peer",
    .assess = assess,
    .is_worth_starting = joins_two_cards,
    .create = create,
    .receive = {release, copy, acquire},
    .destroy = destroy,
};
