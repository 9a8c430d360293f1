/* Scenarios about the run as a whole. Some print a result for the test to read. */
#include "scenario.h"

#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    ROUNDS = 40,
    RUN_AHEAD = 8,
    THREADS = 4
};

static void repeated(void)
{
    for (int i = 0; i < ROUNDS; i++) {
        cl_event written = fill(first, shared, i, NULL);
        await(download(second, shared, host, BYTES, unless_faulty(written)));
        await(written);
    }
}

/* The faulty reader is given all the time a reader usually has, so only a delay makes it fail. */
static void lucky(void)
{
    int stale = 0;
    for (int i = 1; i <= ROUNDS; i++) {
        cl_event written = fill(first, shared, i, NULL);
        usleep(1000);
        await(download(second, shared, host, BYTES, unless_faulty(written)));
        stale += host[0] != i;
        await(written);
    }
    printf("stale reads: %d\n", stale);
}

static void undefined_content(void)
{
    const cl_mem_migration_flags discard = CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    cl_command_queue queue = new_queue(context, devices[1], CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_event written = fill(queue, shared, 7, migrate(first, shared, discard, NULL));
    cl_event moved = migrate(queue, shared, faulty ? discard : 0, written);
    await(download(queue, shared, host, BYTES, moved));
    printf("values: %d %d\n", host[0], host[CELLS - 1]);
}

static void profiling(void)
{
    cl_command_queue queue = new_queue(context, devices[0], CL_QUEUE_PROFILING_ENABLE);
    for (int i = 0; i < ROUNDS; i++) {
        cl_event event =
            i % 2 == 0 ? fill(queue, shared, i, NULL)
                       : migrate(queue, shared, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, NULL);
        await(event);
        cl_command_type type = 0;
        cl_ulong end = 0;
        OK(clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL));
        OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
        OK(type != (i % 2 == 0 ? CL_COMMAND_FILL_BUFFER : CL_COMMAND_MIGRATE_MEM_OBJECTS));
    }
}

/* A value makes a round trip through a new buffer. The host never waits for the newest work. */
static void run_steps(cl_command_queue producer, cl_command_queue consumer, int steps)
{
    cl_event done[RUN_AHEAD] = {0};
    cl_int results[RUN_AHEAD] = {0};
    for (cl_int step = 0; step < steps + RUN_AHEAD; step++) {
        const int slot = step % RUN_AHEAD;
        if (step >= RUN_AHEAD) {
            await(done[slot]);
            OK(clReleaseEvent(done[slot]));
            OK(results[slot] != step - RUN_AHEAD);
        }
        if (step < steps) {
            cl_mem buffer = clCreateBuffer(context, 0, sizeof step, NULL, NULL);
            cl_event written = NULL;
            OK(clEnqueueFillBuffer(producer, buffer, &step, sizeof step, 0, sizeof step, 0, NULL,
                                   &written));
            OK(clFlush(producer));
            OK(clEnqueueReadBuffer(consumer, buffer, CL_FALSE, 0, sizeof step, &results[slot], 1,
                                   &written, &done[slot]));
            OK(clReleaseEvent(written));
            OK(clReleaseMemObject(buffer));
        }
    }
}

static long heap_in_use(void)
{
    const struct mallinfo2 heap = mallinfo2();
    return (long)(heap.uordblks + heap.hblkhd);
}

/* Long-lived buffers too, read and written with no host wait in between. */
static void run_phase(cl_command_queue unordered, int steps)
{
    run_steps(unordered, second, steps);
    for (int step = 0; step < steps; step++) {
        OK(clEnqueueCopyBuffer(first, shared, other, 0, 0, sizeof(cl_int), 0, NULL, NULL));
        if (step % 64 == 0) {
            OK(clFinish(first));
        }
    }
    OK(clFinish(first));
}

static void long_run(void)
{
    cl_command_queue queue = new_queue(context, devices[0], CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    run_phase(queue, 1000);
    const long before = heap_in_use();
    run_phase(queue, 10000);
    printf("heap: %ld\ngrowth: %ld\n", before, heap_in_use() - before);
}

static void *run_thread(void *queue)
{
    run_steps(queue, second, 300);
    return NULL;
}

static void threads(void)
{
    pthread_t workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        OK(pthread_create(&workers[i], NULL, run_thread, new_queue(context, devices[i % 2], 0)));
    }
    for (int i = 0; i < THREADS; i++) {
        OK(pthread_join(workers[i], NULL));
    }
}

static void image(void)
{
    const cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    const cl_image_desc shape = {
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 4, .image_height = 4};
    cl_mem picture = clCreateImage(context, 0, &format, &shape, NULL, NULL);
    if (picture == NULL) {
        skip_because("no images");
    }
    const size_t origin[] = {0, 0, 0};
    const size_t extent[] = {4, 4, 1};
    fill(first, shared, 1, NULL);
    OK(clEnqueueReadImage(first, picture, !faulty, origin, extent, 0, 0, host + CELLS, 0, NULL,
                          NULL));
    download(second, shared, host, BYTES, NULL);
    OK(clFinish(first));
    OK(clReleaseMemObject(picture));
}

static void crash(void)
{
    repeated();
    abort();
}

const Scenario run_scenarios[] = {
    {"repeated", repeated},   {"lucky", lucky},       {"undefined_content", undefined_content},
    {"profiling", profiling}, {"long_run", long_run}, {"threads", threads},
    {"image", image},         {"crash", crash},       {NULL, NULL}};
