/* Loading numbers of another type than the field's. */
#include "model/model.h"
#include "sample.h"

#include <float.h>
#include <hdf5.h>
#include <math.h>

/* Stores the doubles as `stored`, which must hold them exactly, and loads them into a field. */
static halo_status load_converted(const double *given, hsize_t count, hid_t stored, halo_type type,
                                  void *loaded)
{
    const hid_t file = H5Fcreate("foreign.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    const hid_t space = H5Screate_simple(1, &count, NULL);
    const hid_t dataset =
        H5Dcreate2(file, "u", stored, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    assert_true(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, given) >= 0);
    H5Dclose(dataset);
    H5Sclose(space);
    H5Fclose(file);
    model_field *field = lone_field(shared_context(1), (halo_grid_desc){.size = {count}},
                                    (halo_field_desc){.type = type});
    const halo_status status =
        halo_hdf5_load("foreign.h5", &(halo_hdf5_field){"u", field->field}, 1, NULL, NULL, 0);
    assert_ok(halo_field_read(field->field, NULL, loaded));
    free_lone_field(field);
    return status;
}

/* The bits are NumPy's. */
static void halves_are_the_nearest_ones(void **state)
{
    (void)state;
    const double given[] = {0x1.fffp-15, 0.24999,   -3.9999, 0.1,     0x1.002p0, 0x1.006p0, 65519,
                            0x1.8p-24,   0x1.1p-25, 0x1p-25, -1e-300, -INFINITY, NAN};
    const uint16_t expected[] = {0x0400, 0x3400, 0xc400, 0x2e66, 0x3c00, 0x3c02, 0x7bff,
                                 0x0002, 0x0001, 0x0000, 0x8000, 0xfc00, 0x7e00};
    uint16_t loaded[sizeof given / sizeof *given];
    assert_ok(
        load_converted(given, sizeof given / sizeof *given, H5T_IEEE_F64BE, HALO_FLOAT16, loaded));
    assert_memory_equal(loaded, expected, sizeof expected);
}

static void floats_stay_finite_or_are_refused(void **state)
{
    (void)state;
    float loaded[2];
    /* The first is how programs print the greatest float, and lies just above it. */
    assert_ok(load_converted((double[]){3.4028235e38, -INFINITY}, 2, H5T_IEEE_F64LE, HALO_FLOAT32,
                             loaded));
    assert_memory_equal(loaded, ((float[]){FLT_MAX, -INFINITY}), sizeof loaded);
    assert_refused(load_converted(&(double){-2e90}, 1, H5T_IEEE_F64BE, HALO_FLOAT32, loaded),
                   HALO_ERROR_FILE, "holds -2e+90, which is too large");
    assert_refused(load_converted(&(double){1e300}, 1, H5T_NATIVE_LDOUBLE, HALO_FLOAT32, loaded),
                   HALO_ERROR_FILE, "too large");
    assert_refused(load_converted(&(double){65520}, 1, H5T_STD_I32LE, HALO_FLOAT16, loaded),
                   HALO_ERROR_FILE, "too large");

    const hid_t bfloat16 = H5Tcopy(H5T_IEEE_F32LE);
    assert_true(H5Tset_fields(bfloat16, 15, 7, 8, 0, 7) >= 0 && H5Tset_size(bfloat16, 2) >= 0);
    assert_ok(load_converted(&(double){0x1.2ap33}, 1, bfloat16, HALO_FLOAT32, loaded));
    assert_memory_equal(loaded, &(float){0x1.2ap33F}, sizeof(float));
    H5Tclose(bfloat16);
}

static void integers_are_exact_or_refused(void **state)
{
    (void)state;
    const struct {
        hid_t stored;
        halo_type type;
        double fits, does_not;
    } cases[] = {{H5T_STD_I64BE, HALO_UINT64, 1, -1},
                 {H5T_STD_U32BE, HALO_INT32, 0x1p31 - 1, 0x1p31},
                 {H5T_STD_I64LE, HALO_INT32, 7, 0x1p31},
                 {H5T_STD_I8LE, HALO_UINT32, 127, -1},
                 {H5T_STD_I16BE, HALO_UINT8, 255, 256},
                 {H5T_IEEE_F32LE, HALO_INT16, 300, 0x1p15},
                 {H5T_IEEE_F32LE, HALO_INT32, 0x1p30, 0x1p31},
                 {H5T_IEEE_F32BE, HALO_UINT32, 0, -1},
                 {H5T_IEEE_F64LE, HALO_INT64, 0x1p62, 0x1p63},
                 {H5T_IEEE_F64BE, HALO_UINT64, 3, 2.5},
                 {H5T_IEEE_F64BE, HALO_INT32, 0, NAN}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        uint64_t loaded = 0;
        assert_ok(load_converted(&cases[i].fits, 1, cases[i].stored, cases[i].type, &loaded));
        assert_int_equal(loaded, (uint64_t)cases[i].fits);
        assert_refused(
            load_converted(&cases[i].does_not, 1, cases[i].stored, cases[i].type, &loaded),
            HALO_ERROR_FILE, "no integer");
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(halves_are_the_nearest_ones),
        cmocka_unit_test(floats_stay_finite_or_are_refused),
        cmocka_unit_test(integers_are_exact_or_refused),
    };
    cmocka_set_test_filter(argc > 1 ? argv[1] : NULL);
    return cmocka_run_group_tests(tests, enter_new_folder, remove_that_folder);
}
