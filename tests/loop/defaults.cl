/* The kernels of the tests that use defaults.h, on floats. */
#define IN(name) global const float *name, const halo_layout name##_at
#define OUT(name) global float *name, const halo_layout name##_at
#define LOCATE(name)                                                                               \
    const halo_cell cell = halo_locate(launch);                                                    \
    if (cell.count == 0) {                                                                         \
        return;                                                                                    \
    }                                                                                              \
    const long i = halo_index(name##_at, cell)

kernel void four_neighbours(const halo_launch launch, IN(u), OUT(v))
{
    LOCATE(u);
    v[halo_index(v_at, cell)] = u[i - u_at.x] + u[i + u_at.x] + u[i - u_at.y] + u[i + u_at.y];
}

kernel void diagonals(const halo_launch launch, IN(u), OUT(v))
{
    LOCATE(u);
    v[i] =
        fmod(u[i - u_at.x - u_at.y] + 2 * u[i + u_at.x + u_at.y] + 3 * u[i + u_at.x - u_at.y], 101);
}

/* Mixes the two points that lie `reach` away along x. */
kernel void pair(const halo_launch launch, IN(u), OUT(v), const int reach, const float2 weights)
{
    LOCATE(u);
    v[halo_index(v_at, cell)] = weights.x * u[i - reach] + weights.y * u[i + reach];
}

kernel void accumulate(const halo_launch launch, IN(v), OUT(u))
{
    LOCATE(u);
    u[i] = fmod(u[i] + v[i], 101);
}

/* It writes `u`, although it is told to read it. */
kernel void sly(const halo_launch launch, OUT(u), IN(v))
{
    LOCATE(u);
    u[i] = fmod(u[i] + v[i], 101);
}

kernel void moody(const halo_launch launch, IN(u), OUT(v))
{
    LOCATE(u);
    const float sum = u[i - 1] + u[i + 1];
    if (fmod(sum, 3) != 0) {
        v[i] = fmod(sum + v[i], 101);
    }
}

/* A mirror in the low edge along x. */
kernel void wall(const halo_launch launch, OUT(u))
{
    LOCATE(u);
    u[i] = u[i + u_at.x] + 1;
}

kernel void tally(const halo_launch launch, IN(u), halo_sum total, halo_max greatest)
{
    LOCATE(u);
    halo_contribute(total, u[i]);
    halo_contribute(greatest, u[i]);
}

kernel void zero(const halo_launch launch, OUT(u))
{
    LOCATE(u);
    u[i] = 0;
}

/* Every other cell gives its neighbour a 1, so no two meet. */
kernel void deposit(const halo_launch launch, OUT(u))
{
    LOCATE(u);
    if (halo_global(launch, cell).x % 2 == 0) {
        u[i - 1] += 1;
    }
}

/* All of a column along y, up to its top wall. */
kernel void column(const halo_launch launch, IN(u), OUT(v), const int height)
{
    LOCATE(u);
    float sum = 0;
    for (long y = cell.y; y <= height; y++) {
        sum += u[i + (y - cell.y) * u_at.y];
    }
    v[i] = sum;
}
