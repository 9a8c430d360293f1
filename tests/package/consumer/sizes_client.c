/* A program compiled against the 1.0 headers that hands the library every sized struct. Each ends
 * where a guard page begins, so reading or writing past its 1.0 size is a crash. With WITH_MPI the
 * bridge is libhalo_mpi's, else the program's own. Like client.c, it is frozen. */
#include "guarded.h"

#include <assert.h>

#ifdef WITH_MPI
#include <halo/halo_mpi.h>
#endif

static_assert(sizeof(halo_loop_desc) == offsetof(halo_loop_desc, x_shell) + sizeof(uint64_t),
              "these are not the 1.0 headers");

enum {
    PARTS = 2,
    CELLS = 10,
    STEPS = 3
};

#ifdef WITH_MPI

static halo_context *create_context(halo_context_desc *desc)
{
    halo_context *context = NULL;
    MPI_Init(NULL, NULL);
    OK(halo_mpi_context_create(&context, MPI_COMM_WORLD, desc));
    return context;
}

static void read_field(halo_field *field, uint32_t *values)
{
    OK(halo_mpi_field_gather(field, 0, values));
}

static void finish(void)
{
    MPI_Finalize();
}

#else

/* One small message can be on its way to each part. */
static char mail[PARTS][256];
static bool released;

static halo_status start(void *user, halo_message *message)
{
    EXPECT(user == mail && message->bytes <= sizeof mail[0]);
    if (message->outgoing) {
        memcpy(mail[message->to], message->data, message->bytes);
    }
    return HALO_OK;
}

static halo_status await(void *user, halo_message *message)
{
    (void)user;
    if (!message->outgoing) {
        memcpy(message->data, mail[message->to], message->bytes);
    }
    return HALO_OK;
}

static void release(void *user)
{
    released = user == mail;
}

static halo_context *create_context(halo_context_desc *desc)
{
    halo_context *context = NULL;
    halo_bridge *bridge = DESC(halo_bridge);
    bridge->user = mail;
    bridge->process_count = 1;
    bridge->start = start;
    bridge->wait = await;
    bridge->release = release;
    desc->bridge = bridge;
    OK(halo_context_create(&context, desc));
    return context;
}

static void read_field(halo_field *field, uint32_t *values)
{
    OK(halo_field_read(field, NULL, values));
}

static void finish(void)
{
    EXPECT(released);
}

#endif

static void use_context(halo_context *context)
{
    halo_context_info *info = INFO(halo_context_info);
    OK(halo_context_get_info(context, info));
    EXPECT(info->struct_size == sizeof *info && info->part_count == PARTS);
    EXPECT(info->bridge->process_count == 1 && info->bridge->release != NULL);

    halo_part_info *part = INFO(halo_part_info);
    OK(halo_context_get_part(context, 1, part));
    EXPECT(clFlush(part->queue) == CL_SUCCESS);

    const halo_link link = {0, 1, 24};
    halo_channel *channel = NULL;
    halo_channel_desc *desc = DESC(halo_channel_desc);
    desc->links = &link;
    desc->link_count = 1;
    desc->transport = "bridge";
    OK(halo_channel_create(&channel, context, desc));
    halo_exchange_info *exchange = INFO(halo_exchange_info);
    OK(halo_channel_get_info(channel, exchange));
    EXPECT(exchange->bytes == 24 && strstr(exchange->description, "bridge") != NULL);
    halo_channel_destroy(channel);
}

static halo_grid *create_grid(halo_context *context)
{
    halo_grid *grid = NULL;
    halo_grid_desc *desc = DESC(halo_grid_desc);
    desc->size[0] = CELLS;
    halo_grid_info *preview = INFO(halo_grid_info);
    halo_traffic *traffic = INFO(halo_traffic);
    OK(halo_grid_preview(desc, PARTS, 2, false, preview, traffic));
    EXPECT(preview->largest_block == CELLS / PARTS && traffic->cells == 2);

    const halo_box blocks[PARTS] = {{{0}, {4}}, {{4}, {CELLS - 4}}};
    desc->blocks = blocks;
    OK(halo_grid_create(&grid, context, desc));
    halo_grid_info *info = INFO(halo_grid_info);
    halo_block_info *block = INFO(halo_block_info);
    OK(halo_grid_get_info(grid, info));
    OK(halo_grid_get_block(grid, 1, block));
    EXPECT(info->largest_block == CELLS - 4 && block->cells.origin[0] == 4);
    return grid;
}

static halo_field *create_field(halo_context *context, halo_grid *grid)
{
    halo_field *field = NULL;
    halo_field_desc *desc = DESC(halo_field_desc);
    desc->type = HALO_UINT32;
    desc->ghost[0][0] = desc->ghost[0][1] = 1;
    OK(halo_field_create(&field, grid, desc));
    halo_field_info *info = INFO(halo_field_info);
    halo_field_part_info *part = INFO(halo_field_part_info);
    OK(halo_field_get_info(field, info));
    OK(halo_field_get_part(field, 0, part));
    EXPECT(info->context == context && part->owned.size[0] == 4 && part->storage.stride[0] == 1);
    return field;
}

static const char source[] =
    "kernel void shift(halo_launch launch, global const uint *u, halo_layout at,\n"
    "                  global uint *next, halo_layout next_at)\n"
    "{\n"
    "    const halo_cell cell = halo_locate(launch);\n"
    "    if (cell.count > 0) {\n"
    "        next[halo_index(next_at, cell)] = u[halo_index(at, cell) - at.x] + ADDED;\n"
    "    }\n"
    "}\n";

/* Each step moves the values one cell up, and adds 100. A zero comes in from the low edge. */
static void use_loop(halo_grid *grid, halo_field *u, halo_field *next)
{
    halo_plan *plan = NULL;
    halo_plan_desc *plan_desc = DESC(halo_plan_desc);
    plan_desc->transport = "bridge";
    plan_desc->name = "u";
    OK(halo_plan_create(&plan, &u, 1, plan_desc));
    halo_exchange_info *exchange = INFO(halo_exchange_info);
    OK(halo_plan_get_info(plan, exchange));
    EXPECT(exchange->messages == 2);

    const halo_arg args[] = {{HALO_ARG_READ, u, NULL, 0}, {HALO_ARG_WRITE, next, NULL, 0}};
    halo_kernel_desc *kernel = DESC(halo_kernel_desc);
    kernel->source = source;
    kernel->name = "shift";
    kernel->args = args;
    kernel->arg_count = 2;
    kernel->options = "-DADDED=100";
    halo_loop *loop = NULL;
    OK(halo_loop_create(&loop, grid, DESC(halo_loop_desc)));
    OK(halo_loop_add_exchange(loop, plan, NULL));
    OK(halo_loop_add_kernel(loop, kernel));
    OK(halo_loop_add_swap(loop, u, next));

    uint32_t values[CELLS] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
    const uint32_t expected[CELLS] = {100, 200, 300, 301, 302, 303, 304, 305, 306, 307};
    OK(halo_field_write(u, NULL, values));
    OK(halo_loop_run(loop, STEPS));
    read_field(u, values);
    EXPECT(memcmp(values, expected, sizeof values) == 0);
    halo_loop_info *info = INFO(halo_loop_info);
    OK(halo_loop_get_info(loop, info));
    EXPECT(info->steps == STEPS && info->deep_plan == NULL);
    halo_loop_destroy(loop);
    halo_plan_destroy(plan);
}

int main(void)
{
    halo_context_desc *desc = DESC(halo_context_desc);
    desc->part_count = PARTS;
    halo_context *context = create_context(desc);
    use_context(context);
    halo_grid *grid = create_grid(context);
    halo_field *u = create_field(context, grid);
    halo_field *next = create_field(context, grid);
    use_loop(grid, u, next);

    halo_stats *stats = INFO(halo_stats);
    OK(halo_context_get_stats(context, stats));
    EXPECT(stats->messages >= STEPS && stats->exposed_seconds >= 0);
    halo_field_destroy(next);
    halo_field_destroy(u);
    halo_grid_destroy(grid);
    halo_context_destroy(context);
    finish();
    puts("every struct kept to its 1.0 size");
    return EXIT_SUCCESS;
}
