/* Compares each use of memory with the earlier ones that could still race with something. */
#include "model.h"

static History host_history;

static bool collide(const Access *a, const Access *b)
{
    if (!a->writes && !b->writes) {
        return false;
    }
    /* Drivers move whole buffers between devices, so across queues disjoint bytes do not help. */
    const bool by_bytes =
        a->origin.queue == b->origin.queue || (a->role != ROLE_USE && b->role != ROLE_USE);
    return by_bytes ? regions_overlap(&a->bytes, &b->bytes)
                    : regions_overlap(&a->object, &b->object);
}

/* Whether all that collides with the earlier access also collides with the later one. */
static bool supersedes(const Access *later, const Access *earlier)
{
    if (earlier->writes && !later->writes) {
        return false;
    }
    if (later->origin.queue == earlier->origin.queue && later->role == earlier->role) {
        return region_covers(&later->bytes, &earlier->bytes) &&
               region_covers(&later->object, &earlier->object);
    }
    return region_covers(&later->bytes, &earlier->object);
}

static void check_history(History *history, const Access *access, const Clock *clock)
{
    const bool on_host = history == &host_history;
    size_t kept = 0;
    for (size_t i = 0; i < history->count; i++) {
        const Access *earlier = &history->items[i];
        if (stamp_precedes(earlier->stamp, clock)) {
            if (stamp_is_complete(earlier->stamp) || supersedes(access, earlier)) {
                continue;
            }
        } else if (collide(earlier, access)) {
            /* Two uses of one CL_MEM_USE_HOST_PTR buffer meet in its own history too. */
            if (!on_host || access->parent == 0 || access->parent != earlier->parent) {
                finding_race(earlier, access);
            }
        }
        if (kept != i) {
            history->items[kept] = *earlier;
        }
        kept++;
    }
    history->count = kept;
}

static void record(History *history, const Access *access, const Clock *clock)
{
    check_history(history, access, clock);
    ARRAY_PUSH(*history, *access);
}

static Access on_host(const Access *access, uintptr_t start)
{
    Access moved = *access;
    moved.buffer = 0;
    moved.bytes.start = start;
    moved.object = moved.bytes;
    return moved;
}

static void check_mappings(const Buffer *parent, const Use *use)
{
    for (size_t i = 0; i < parent->mappings.count; i++) {
        const Mapping *mapping = &parent->mappings.items[i];
        const Access *map = &mapping->access;
        const Access *access = &use->access;
        const bool overlaps = access->role == ROLE_MAP
                                  ? regions_overlap(&map->bytes, &access->bytes)
                                  : regions_overlap(&map->object, &access->object);
        if (mapping->in_effect && overlaps && (map->writes || access->writes)) {
            finding_mapped(map, access);
        }
    }
}

/* The mapped memory goes away, so transfers that use it must be over. The unmap is not recorded
 * for the host: the driver may hand the same addresses out again at any time. */
static void end_mapping(Buffer *parent, Mapping *mapping, const Access *unmap, const Clock *clock)
{
    Access access = on_host(unmap, (uintptr_t)mapping->pointer);
    access.writes = true;
    *mapping = parent->mappings.items[--parent->mappings.count];
    bool stays = parent->host_memory != NULL;
    for (size_t i = 0; i < parent->mappings.count; i++) {
        stays = stays || regions_overlap(&parent->mappings.items[i].access.bytes, &unmap->bytes);
    }
    if (!stays) {
        check_history(&host_history, &access, clock);
    }
}

static void update_mapping(Buffer *parent, const Use *use, const Clock *clock)
{
    for (size_t i = 0; i < parent->mappings.count; i++) {
        Mapping *mapping = &parent->mappings.items[i];
        if (mapping->id != use->mapping) {
            continue;
        }
        if (use->access.role == ROLE_MAP) {
            mapping->access = use->access;
            mapping->in_effect = true;
        } else {
            end_mapping(parent, mapping, &use->access, clock);
        }
        return;
    }
}

static void check_buffer(const Use *use, const Clock *clock)
{
    Buffer *parent = use->buffer->parent;
    const Access *access = &use->access;
    record(&parent->history, access, clock);
    if (access->role != ROLE_UNMAP) {
        check_mappings(parent, use);
    }
    if (access->role != ROLE_USE) {
        update_mapping(parent, use, clock);
    } else if (parent->host_memory != NULL) {
        const Access host = on_host(access, (uintptr_t)parent->host_memory + access->bytes.start);
        record(&host_history, &host, clock);
    }
}

void hazards_check(Command *command)
{
    if (command->uses.count == 0) {
        return;
    }
    /* The clock now holds the command itself, so its uses never race with each other. */
    const Stamp stamp = clock_advance(&command->clock, command->origin.queue);
    for (size_t i = 0; i < command->uses.count; i++) {
        Use *use = &command->uses.items[i];
        const char *kernel = use->access.origin.kernel;
        use->access.origin = command->origin;
        use->access.origin.kernel = kernel;
        use->access.stamp = stamp;
        if (use->buffer != NULL) {
            check_buffer(use, &command->clock);
        } else {
            record(&host_history, &use->access, &command->clock);
        }
    }
}

/* A destructor callback may tell the program that the memory is free again. */
void hazards_forget_buffer(const Buffer *parent)
{
    size_t kept = 0;
    for (size_t i = 0; i < host_history.count; i++) {
        if (host_history.items[i].parent != parent->origin.number) {
            host_history.items[kept++] = host_history.items[i];
        }
    }
    host_history.count = kept;
}
