/* D3Q19 with a single relaxation time. Each population is stored less its weight, which leaves
 * all the digits of a half for the flow. The fields have the library's layout: x is contiguous. */

/* Every fused operation is spelt out, so a cell gets the same bits wherever its block is cut. */
#pragma OPENCL FP_CONTRACT OFF

#define DIRECTIONS 19
#define REST 9
#define CELLS HALO_CELLS_PER_ITEM

/* x varies fastest, so direction 18 - q is the opposite of q. Unrolling folds the table away. */
constant int velocity[DIRECTIONS][3] = {
    {0, -1, -1}, {-1, 0, -1}, {0, 0, -1}, {1, 0, -1}, {0, 1, -1}, {-1, -1, 0}, {0, -1, 0},
    {1, -1, 0},  {-1, 0, 0},  {0, 0, 0},  {1, 0, 0},  {-1, 1, 0}, {0, 1, 0},   {1, 1, 0},
    {0, -1, 1},  {-1, 0, 1},  {0, 0, 1},  {1, 0, 1},  {0, 1, 1}};

#define INLINE static inline __attribute__((always_inline))

#ifdef HALF_STORAGE
typedef ushort stored;

INLINE float decode(const stored bits)
{
    return vload_half(0, (const half *)&bits);
}

INLINE stored encode(const float value)
{
    stored bits;
    vstore_half_rte(value, 0, (half *)&bits);
    return bits;
}
#else
typedef uint stored;
#define decode as_float
#define encode as_uint
#endif

/* One direction's populations in all of a work-item's cells move as one aligned word. */
#define JOIN(type, count) type##count
#define VECTOR(type, count) JOIN(type, count)
#ifdef HALF_STORAGE
typedef VECTOR(ushort, CELLS) word;
#else
typedef VECTOR(uint, CELLS) word;
#endif
typedef union {
    word all;
    stored each[CELLS];
} cells;

INLINE float weight(const int q)
{
    const bool diagonal = (velocity[q][0] + velocity[q][1] + velocity[q][2]) % 2 == 0;
    return q == REST ? 1.0f / 3 : diagonal ? 1.0f / 36 : 1.0f / 18;
}

/* sum + sign * value. A product would stay in the code, since 0 * value might be a NaN. */
INLINE float add_signed(const float sum, const int sign, const float value)
{
    return sign > 0 ? sum + value : sign < 0 ? sum - value : sum;
}

/* The momentum in xyz, and the density less 1 in w. Adding to -0 costs no instruction. */
INLINE float4 moments(const float *f)
{
    float4 m = (float4)(-0.0f, -0.0f, -0.0f, f[REST]);
#pragma unroll
    for (int q = 0; q < REST; q++) {
        const float net = f[q] - f[18 - q];
        m.x = add_signed(m.x, velocity[q][0], net);
        m.y = add_signed(m.y, velocity[q][1], net);
        m.z = add_signed(m.z, velocity[q][2], net);
        m.w += f[q] + f[18 - q];
    }
    return m;
}

/* Moves `f` a share `omega` of the way to the equilibrium that has the moments `m`. */
INLINE void relax(float *f, const float4 m, const float omega)
{
    const float per_density = 1.0f / (1.0f + m.w);
    const float base = fma(-1.5f * per_density, fma(m.x, m.x, fma(m.y, m.y, m.z * m.z)), m.w);
    f[REST] = fma(1.0f - omega, f[REST], omega * weight(REST) * base);
#pragma unroll
    for (int q = 0; q < REST; q++) {
        float along = add_signed(-0.0f, velocity[q][0], m.x);
        along = add_signed(along, velocity[q][1], m.y);
        along = add_signed(along, velocity[q][2], m.z);
        const float even = fma(4.5f * per_density, along * along, base);
        const float share = omega * weight(q);
        f[q] = fma(1.0f - omega, f[q], share * fma(3.0f, along, even));
        f[18 - q] = fma(1.0f - omega, f[18 - q], share * fma(-3.0f, along, even));
    }
}

/* The populations that stream in along x by `shift`: an aligned word, and one from beside it. */
INLINE cells pull(global const stored *restrict row, const int shift)
{
    cells aligned;
    cells pulled;
    aligned.all = *(global const word *)row;
#pragma unroll
    for (int n = 0; n < CELLS; n++) {
        const int from = n - shift;
        pulled.each[n] = from < 0 || from >= CELLS ? row[from] : aligned.each[from];
    }
    return pulled;
}

kernel void stream_and_collide(const halo_launch launch, global const stored *restrict from,
                               const halo_layout from_at, global stored *restrict to,
                               const halo_layout to_at, const float omega)
{
    halo_cell cell = halo_locate(launch);
    if (cell.count == 0) {
        return;
    }
    /* At the end of a row it still loads and computes a whole word, and stores only its own. */
    const int skipped = (int)cell.x & (CELLS - 1);
    cell.x -= skipped;
    from += halo_index(from_at, cell);
    to += halo_index(to_at, cell);

    cells lattice[DIRECTIONS];
#pragma unroll
    for (int q = 0; q < DIRECTIONS; q++) {
        const long upstream = velocity[q][1] * from_at.y + velocity[q][2] * from_at.z;
        lattice[q] = pull(from + (q * from_at.component - upstream), velocity[q][0]);
    }
#pragma unroll
    for (int n = 0; n < CELLS; n++) {
        float f[DIRECTIONS];
#pragma unroll
        for (int q = 0; q < DIRECTIONS; q++) {
            f[q] = decode(lattice[q].each[n]);
        }
        relax(f, moments(f), omega);
#pragma unroll
        for (int q = 0; q < DIRECTIONS; q++) {
            lattice[q].each[n] = encode(f[q]);
        }
    }
    if (cell.count == CELLS) {
#pragma unroll
        for (int q = 0; q < DIRECTIONS; q++) {
            *(global word *)(to + q * to_at.component) = lattice[q].all;
        }
        return;
    }
#pragma unroll
    for (int n = 0; n < CELLS; n++) {
        if (n >= skipped && n < skipped + cell.count) {
#pragma unroll
            for (int q = 0; q < DIRECTIONS; q++) {
                to[q * to_at.component + n] = lattice[q].each[n];
            }
        }
    }
}

/* The shear wave: its crests lie across the cube's diagonal, and it flows along them. */
static float3 wave(const long3 index, const int size, const int crests)
{
    const int phase = (int)(index.x + index.y + index.z) * crests % size;
    return (float3)(1.0f, 2.0f, -3.0f) * (rsqrt(14.0f) * sinpi(2.0f * phase / size));
}

kernel void start(const halo_launch launch, global stored *to, const halo_layout at, const int size,
                  const int crests, const float amplitude)
{
    for (halo_cell cell = halo_locate(launch); cell.count > 0; cell.count--, cell.x++) {
        const float3 flow = amplitude * wave(halo_global(launch, cell), size, crests);
        float f[DIRECTIONS] = {0.0f};
        relax(f, (float4)(flow, 0.0f), 1.0f);
        for (int q = 0; q < DIRECTIONS; q++) {
            to[halo_index(at, cell) + q * at.component] = encode(f[q]);
        }
    }
}

/* For each cell: its share in the wave's amplitude, its distance from a wave of the `expected`
 * amplitude, and a hash of its place and bits. */
kernel void measure(const halo_launch launch, global const stored *from, const halo_layout at,
                    global float *samples, const halo_layout samples_at, global uint *hashes,
                    const halo_layout hashes_at, const int size, const int crests,
                    const float expected)
{
    for (halo_cell cell = halo_locate(launch); cell.count > 0; cell.count--, cell.x++) {
        const long3 index = halo_global(launch, cell);
        uint hash = (uint)(index.x + size * (index.y + size * index.z));
        float f[DIRECTIONS];
        for (int q = 0; q < DIRECTIONS; q++) {
            const stored bits = from[halo_index(at, cell) + q * at.component];
            f[q] = decode(bits);
            hash = rotate((hash ^ bits) * 2654435761u, 15u);
        }
        const float4 m = moments(f);
        const float3 flow = m.xyz / (1.0f + m.w);
        const float3 shape = wave(index, size, crests);
        const long i = halo_index(samples_at, cell);
        samples[i] = 2.0f * dot(flow, shape);
        samples[i + samples_at.component] = length(flow - expected * shape);
        hashes[halo_index(hashes_at, cell)] = hash;
    }
}
