/* HDF5 converts between C's own types with casts. Its code for all others cannot be trusted to
 * narrow: in 1.10 it may halve a float that rounds up to a power of two, and misses that a
 * big-endian integer is out of range. So that code gets only steps that change no value. */
#include "conversion.h"

#include <math.h>
#include <string.h>

hl_conversion hl_conversion_to(hl_session *session, hid_t stored, halo_type type, size_t size)
{
    hl_conversion conversion = {stored, hl_native_type(session, type, size), H5Tget_size(stored)};
    const H5T_class_t kind = H5Tget_class(stored);
    if (H5Tequal(stored, conversion.wanted) > 0) {
        return conversion;
    }
    if (type == HALO_OPAQUE) {
        HL_SESSION_FAIL(session, HALO_ERROR_FILE,
                        "\"%s\" does not hold opaque elements of %zu bytes", session->subject,
                        size);
    } else if (kind != H5T_INTEGER && kind != H5T_FLOAT) {
        HL_SESSION_FAIL(session, HALO_ERROR_FILE, "\"%s\" holds neither floats nor integers",
                        session->subject);
    }
    if (conversion.widest < sizeof(long double)) {
        conversion.widest = sizeof(long double);
    }
    return conversion;
}

/* HDF5 would clamp or round in silence. */
static H5T_conv_ret_t refuse_inexact(H5T_conv_except_t kind, hid_t from_type, hid_t to_type,
                                     void *from, void *to, void *session)
{
    (void)kind, (void)from_type, (void)to_type, (void)from, (void)to;
    HL_SESSION_FAIL((hl_session *)session, HALO_ERROR_FILE,
                    "\"%s\" holds a value that is no integer of the type asked for",
                    ((hl_session *)session)->subject);
    return H5T_CONV_ABORT;
}

/* C has no cast for this. Ties go to the even half. */
static uint16_t nearest_half(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    const uint16_t sign = (uint16_t)(bits >> 63 << 15);
    /* Counted from that of the least normal half. */
    const int exponent = (int)(bits >> 52 & 0x7ff) - 1023 + 14;
    if (exponent < -11 || exponent > 29) {
        return (uint16_t)(sign | (exponent < 0 ? 0 : isnan(value) ? 0x7e00 : 0x7c00));
    }
    const uint64_t one = UINT64_C(1) << 52;
    const uint64_t digits = one | bits % one;
    const int dropped = exponent < 0 ? 42 - exponent : 42;
    const uint64_t rounding = (UINT64_C(1) << (dropped - 1)) - 1 + (digits >> dropped & 1);
    /* The leading digit adds the exponent's bias, and a carry moves on into the exponent. */
    const uint64_t scale = exponent < 0 ? 0 : (uint64_t)exponent << 10;
    return (uint16_t)(sign | (scale + ((digits + rounding) >> dropped)));
}

static void round_to_halves(unsigned char *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        double value;
        memcpy(&value, values + i * sizeof value, sizeof value);
        const uint16_t half = nearest_half(value);
        memcpy(values + i * sizeof half, &half, sizeof half);
    }
}

bool hl_convert(hl_session *session, const hl_conversion *conversion, size_t count, void *values)
{
    const hid_t stored = conversion->stored, wanted = conversion->wanted;
    if (H5Tequal(stored, wanted) > 0) {
        return true;
    }
    const size_t held = session->held_count;
    const bool to_integers = H5Tget_class(wanted) == H5T_INTEGER;
    const bool to_halves = H5Tget_size(wanted) == sizeof(uint16_t);
    const hid_t native = hl_hold(session, H5Tget_native_type(stored, H5T_DIR_ASCEND));
    const hid_t properties = hl_hold(session, H5Pcreate(H5P_DATASET_XFER));
    if (to_integers) {
        hl_h5_check(session, H5Pset_type_conv_cb(properties, refuse_inexact, session));
    }
    hl_h5_check(session, H5Tconvert(stored, native, count, values, NULL, H5P_DEFAULT));
    hl_h5_check(session, H5Tconvert(native, to_halves ? H5T_NATIVE_DOUBLE : wanted, count, values,
                                    NULL, properties));
    if (to_halves) {
        round_to_halves(values, count);
    }
    hl_close_from(session, held);
    return session->status == HALO_OK;
}
