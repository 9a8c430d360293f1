/* Linked into halo-info: "migrate" hangs and "copy" crashes, wherever they could serve. */
#include <halo/halo.h>

#include <signal.h>
#include <string.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker sets the names */
halo_status __real_halo_plan_create(halo_plan **plan, halo_field *const *fields,
                                    uint32_t field_count, const halo_plan_desc *desc);
halo_status __wrap_halo_plan_create(halo_plan **plan, halo_field *const *fields,
                                    uint32_t field_count, const halo_plan_desc *desc);

halo_status __wrap_halo_plan_create(halo_plan **plan, halo_field *const *fields,
                                    uint32_t field_count, const halo_plan_desc *desc)
{
    const halo_status status = __real_halo_plan_create(plan, fields, field_count, desc);
    if (status == HALO_OK && strcmp(desc->transport, "migrate") == 0) {
        pause();
    }
    if (status == HALO_OK && strcmp(desc->transport, "copy") == 0) {
        raise(SIGKILL); /* It leaves no core file. */
    }
    return status;
}
/* NOLINTEND(bugprone-reserved-identifier) */
