#include "model.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

image image_blank(const model_field *field)
{
    image contents = {0};
    for (uint32_t part = 0; part < field->grid->part_count; part++) {
        contents.part[part] = allocate(field->parts[part].bytes, 1);
    }
    return contents;
}

/* On a GPU the library may write zeros to the padding of its own layouts. */
static void clear_padding(const model_field *field, uint32_t part, uint8_t *bytes)
{
    const model_part *share = &field->parts[part];
    uint8_t *points = allocate(share->bytes, 1);
    for (uint64_t rank = 0; rank < range_count(share->stored); rank++) {
        for (uint32_t component = 0; component < field->desc.components; component++) {
            const uint64_t at =
                byte_offset(field, part, range_point(share->stored, rank), component);
            memcpy(points + at, bytes + at, field->desc.element_size);
        }
    }
    memcpy(bytes, points, share->bytes);
    free(points);
}

image image_random(const model_field *field, test_random *random)
{
    image contents = image_blank(field);
    const halo_type type = field->desc.type;
    const uint32_t size = field->desc.element_size;
    for (uint32_t part = 0; part < field->grid->part_count; part++) {
        const uint64_t bytes = field->parts[part].bytes;
        if (type != HALO_FLOAT32 && type != HALO_FLOAT64) {
            random_bytes(random, contents.part[part], bytes);
            continue;
        }
        for (uint64_t at = 0; at + size <= bytes; at += size) {
            const double wide = (double)(random_next(random) >> 51) - 4096;
            const float narrow = (float)wide;
            memcpy(contents.part[part] + at,
                   type == HALO_FLOAT32 ? (const void *)&narrow : (const void *)&wide, size);
        }
    }
    for (uint32_t part = 0; !field->is_wrapped && part < field->grid->part_count; part++) {
        clear_padding(field, part, contents.part[part]);
    }
    return contents;
}

image image_clone(const model_field *field, const image *original)
{
    image contents = image_blank(field);
    for (uint32_t part = 0; part < field->grid->part_count; part++) {
        memcpy(contents.part[part], original->part[part], field->parts[part].bytes);
    }
    return contents;
}

void image_free(image *contents)
{
    for (uint32_t part = 0; part < MAX_TEST_PARTS; part++) {
        free(contents->part[part]);
    }
}

void image_upload(const model_field *field, const image *contents, user_work *work)
{
    for (uint32_t part = 0; part < field->grid->part_count; part++) {
        const model_part *share = &field->parts[part];
        user_write(work, part, share->whole, share->bytes, contents->part[part]);
    }
}

void image_download(const model_field *field, image *contents, user_work *work)
{
    for (uint32_t part = 0; part < field->grid->part_count; part++) {
        const model_part *share = &field->parts[part];
        user_read(work, part, share->whole, share->bytes, contents->part[part]);
    }
}

void image_store(const model_field *field, const image *contents)
{
    user_work work = user_work_open(field->grid->context, BY_QUEUE);
    image_upload(field, contents, &work);
    user_work_close(&work);
}

image image_load(const model_field *field)
{
    image contents = image_blank(field);
    user_work work = user_work_open(field->grid->context, BY_QUEUE);
    image_download(field, &contents, &work);
    user_work_close(&work);
    return contents;
}

static void name_byte(const model_field *field, uint32_t part, uint64_t byte)
{
    const range stored = field->parts[part].stored;
    for (uint64_t rank = 0; rank < range_count(stored); rank++) {
        const point local = range_point(stored, rank);
        for (uint32_t component = 0; component < field->desc.components; component++) {
            if (byte - byte_offset(field, part, local, component) < field->desc.element_size) {
                print_error("  in component %u at (%" PRId64 ", %" PRId64 ", %" PRId64 ")\n",
                            component, local.at[0], local.at[1], local.at[2]);
                return;
            }
        }
    }
    print_error("  in padding or a guard region\n");
}

void assert_images_equal(const model_field *field, const image *actual, const image *expected,
                         const char *moment)
{
    for (uint32_t part = 0; part < field->grid->part_count; part++) {
        if (memcmp(actual->part[part], expected->part[part], field->parts[part].bytes) != 0) {
            uint64_t byte = 0;
            while (actual->part[part][byte] == expected->part[part][byte]) {
                byte++;
            }
            print_error("%s, byte %" PRIu64 " of part %u is 0x%02x, not 0x%02x\n", moment, byte,
                        part, actual->part[part][byte], expected->part[part][byte]);
            name_byte(field, part, byte);
            fail();
        }
    }
}
