/* write_sample FILE PREFIX [STEP]...: saves the sample, and a frame of it for each step. A frame's
 * values are shifted by its step, and its time is a quarter of that. */
#include "sample.h"

#include <stdlib.h>

int main(int argc, char **argv)
{
    assert_true(argc >= 3);
    const sample fields = sample_create(shared_context(3), NULL);
    halo_hdf5_writer *writer = sample_writer(&fields, 0);
    sample_fill(&fields, 0);
    assert_ok(sample_save(writer, argv[1]));
    halo_hdf5_writer_destroy(writer);

    const halo_hdf5_desc desc = {sizeof desc, true, {-3, 0, 1}, .length = {3, 10}};
    assert_ok(halo_hdf5_writer_create(&writer, fields.fields, SAMPLE_NUMBER_FIELDS, &desc));
    for (int i = 3; i < argc; i++) {
        const int step = (int)strtol(argv[i], NULL, 10);
        const halo_hdf5_scalar time = {"time", HALO_FLOAT64, {.f64 = step / 4.0}};
        sample_fill(&fields, step);
        assert_ok(halo_hdf5_save(writer, argv[2], (uint64_t)step, &time, 1));
    }
    halo_hdf5_writer_destroy(writer);
    sample_destroy(&fields);
    return release_shared_contexts(NULL);
}
