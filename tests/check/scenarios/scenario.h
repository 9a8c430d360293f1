/* Small OpenCL programs for halo-check to watch. Each is correct unless `faulty` is set. */
#ifndef HALO_TEST_SCENARIO_H
#define HALO_TEST_SCENARIO_H

#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#include <CL/cl.h>

#include <stdbool.h>

enum {
    CELLS = 1024,
    BYTES = CELLS * sizeof(cl_int)
};

typedef struct {
    const char *name;
    void (*run)(void);
} Scenario;

/* Each ends with a NULL name. */
extern const Scenario order_scenarios[], memory_scenarios[], kernel_scenarios[], run_scenarios[],
    traffic_scenarios[];

extern bool faulty;
extern cl_platform_id platform;
extern cl_device_id devices[2]; /* the same one twice, if there is no other */
extern cl_context context;
extern cl_command_queue first, second; /* in order, one on each device */
extern cl_mem shared, other;
extern cl_int host[2 * CELLS];

#define OK(status) require((status), #status)
void require(cl_int status, const char *what);
_Noreturn void skip_because(const char *reason);

/* What these return is finished and released when the scenario is over. */
cl_command_queue new_queue(cl_context owner, cl_device_id device,
                           cl_command_queue_properties properties);
cl_mem new_buffer(cl_context owner, cl_mem_flags flags, void *memory);
cl_mem new_sub_buffer(cl_mem parent, size_t offset, size_t size);
cl_event new_user_event(void);
cl_event *new_event(void);
cl_kernel new_kernel(const char *name, cl_mem argument_0, cl_mem argument_1);

/* These wait for `after` unless it is NULL, flush their queue, and return their event. */
cl_event fill(cl_command_queue queue, cl_mem buffer, cl_int value, cl_event after);
cl_event download(cl_command_queue queue, cl_mem buffer, void *to, size_t size, cl_event after);
cl_event upload(cl_command_queue queue, cl_mem buffer, const void *from, size_t size,
                cl_event after);
cl_event launch(cl_command_queue queue, cl_kernel kernel, cl_event after);
cl_event marker(cl_command_queue queue, cl_event after);
cl_event migrate(cl_command_queue queue, cl_mem buffer, cl_mem_migration_flags flags,
                 cl_event after);
cl_event unmap(cl_command_queue queue, cl_mem buffer, void *pointer, cl_event after);

/* Stores the address of one of the platform's extension functions, or skips the scenario. */
void fetch(const char *name, void *function);

/* Waits for the mapping. */
void *map(cl_command_queue queue, cl_mem buffer, cl_map_flags flags);
void await(cl_event event);

/* The two arguments of a wait list that holds the event, or nothing if that is NULL. */
#define WAIT_LIST(event) ((event) != NULL), ((event) != NULL ? &(event) : NULL)

static inline cl_event unless_faulty(cl_event event)
{
    return faulty ? NULL : event;
}

#endif
