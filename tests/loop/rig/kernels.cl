/* The kernels of all loop tests, in one source since each source costs a build. */

#define FIELD(name) global uint *name, const halo_layout name##_at
#define CONST_FIELD(name) global const uint *name, const halo_layout name##_at

static halo_cell nth(halo_cell cell, const int n)
{
    cell.x += n;
    return cell;
}

static uint hash_of_index(const long3 index)
{
    return (uint)(index.x * 73 + index.y * 1009 + index.z * 65537);
}

static uint hash_of_stencil(global const uint *centre, const halo_layout at, const int3 reach,
                            const bool box, uint hash)
{
    for (int z = -reach.z; z <= reach.z; z++) {
        for (int y = -reach.y; y <= reach.y; y++) {
            for (int x = -reach.x; x <= reach.x; x++) {
                if (box || (x != 0) + (y != 0) + (z != 0) < 2) {
                    hash = hash * 31 + centre[x * at.x + y * at.y + z * at.z];
                }
            }
        }
    }
    return hash ^ (hash >> 15);
}

/* `shape` is the reach per axis and the component count; `mode` is box, weighted, accumulates and
 * skips, which is negative if the salt moves the skipped cells. */
kernel void hash_stencil(const halo_launch launch, const ulong salt, CONST_FIELD(in), FIELD(out),
                         CONST_FIELD(weight), const int4 shape, const int4 mode)
{
    const halo_cell first = halo_locate(launch);
    for (int n = 0; n < first.count; n++) {
        const halo_cell cell = nth(first, n);
        const uint start = hash_of_index(halo_global(launch, cell)) + (uint)(salt + (salt >> 32));
        const uint lot = hash_of_index(halo_global(launch, cell)) + (mode.w < 0 ? (uint)salt : 0);
        const bool skipped = mode.w != 0 && lot % abs(mode.w) == 0;
        for (int c = 0; c < shape.w && !skipped; c++) {
            global const uint *centre = in + halo_index(in_at, cell) + c * in_at.component;
            global uint *result = out + halo_index(out_at, cell) + c * out_at.component;
            uint value = hash_of_stencil(centre, in_at, shape.xyz, mode.x, start);
            if (mode.y) {
                value += 7 * weight[halo_index(weight_at, cell) + c * weight_at.component];
            }
            *result = mode.z ? value + 3 * *result : value;
        }
    }
}

/* A ghost's global index and its mirror image's add up to `mirror_sums`, which holds the six sides
 * and then the component count. */
kernel void hash_mirror(const halo_launch launch, FIELD(u), const int8 mirror_sums)
{
    const halo_cell cell = halo_locate(launch);
    if (cell.count == 0) {
        return;
    }
    const long3 index = halo_global(launch, cell);
    const int side = 63 - clz(launch.side);
    const int sums[] = {mirror_sums.s0, mirror_sums.s1, mirror_sums.s2,
                        mirror_sums.s3, mirror_sums.s4, mirror_sums.s5};
    const long along[] = {index.x, index.y, index.z};
    const long strides[] = {u_at.x, u_at.y, u_at.z};
    const long to_image = (sums[side] - 2 * along[side / 2]) * strides[side / 2];
    for (int c = 0; c < mirror_sums.s6; c++) {
        global uint *ghost = u + halo_index(u_at, cell) + c * u_at.component;
        *ghost = 5 * ghost[to_image] + hash_of_index(index) + (uint)launch.side;
    }
}

/* Adds 1 to each point, or 1000 if the work-item's cells break a promise. */
kernel void count_visits(const halo_launch launch, FIELD(a), FIELD(b), const int cells_per_item)
{
    const halo_cell first = halo_locate(launch);
    const bool aligned = first.x % cells_per_item == 0;
    const uint visit = first.count < cells_per_item + (aligned ? 1 : 0) ? 1 : 1000;
    for (int n = 0; n < first.count; n++) {
        const halo_cell cell = nth(first, n);
        if (halo_inside(a_at, cell)) {
            atomic_add(a + halo_index(a_at, cell), visit);
        }
        if (halo_inside(b_at, cell)) {
            atomic_add(b + halo_index(b_at, cell), visit);
        }
    }
}

/* Takes the lower neighbours in x and y from local memory wherever the group holds them. */
kernel void sum_from_tile(const halo_launch launch, CONST_FIELD(in), FIELD(out), local uint2 *tile)
{
    const halo_cell cell = halo_locate(launch);
    const size_t width = get_local_size(0);
    const size_t slot = get_local_id(1) * width + get_local_id(0);
    const long i = halo_index(in_at, cell);
    tile[slot] = cell.count > 0 ? (uint2)(in[i], 1) : (uint2)(0, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (cell.count > 0) {
        const bool has_left = get_local_id(0) > 0 && tile[slot - 1].y;
        const bool has_below = get_local_id(1) > 0 && tile[slot - width].y;
        const uint left = has_left ? tile[slot - 1].x : in[i - in_at.x];
        const uint below = has_below ? tile[slot - width].x : in[i - in_at.y];
        out[halo_index(out_at, cell)] = 3 * left + 5 * below + 100 * width + get_local_size(1);
    }
}

kernel void pull(const halo_launch launch, CONST_FIELD(in), FIELD(out), const int2 offset)
{
    const halo_cell cell = halo_locate(launch);
    if (cell.count > 0) {
        const long from = halo_index(in_at, cell) + offset.x * in_at.x + offset.y * in_at.y;
        out[halo_index(out_at, cell)] = in[from];
    }
}

/* Clears the 3x3 cells around each cell, or adds 1 to 9 times its value to them. */
kernel void deposit(const halo_launch launch, CONST_FIELD(in), FIELD(out), const int clears)
{
    const halo_cell cell = halo_locate(launch);
    for (int n = 0; n < 9 * cell.count; n++) {
        const long to = halo_index(out_at, cell) + (n % 3 - 1) * out_at.x + (n / 3 - 1) * out_at.y;
        if (clears) {
            atomic_xchg(out + to, 0);
        } else {
            atomic_add(out + to, (n + 1) * in[halo_index(in_at, cell)]);
        }
    }
}

kernel void add_partner(const halo_launch launch, CONST_FIELD(in), FIELD(out),
                        global const int *partners)
{
    const halo_cell cell = halo_locate(launch);
    if (cell.count > 0) {
        const uint partner = in[halo_index(in_at, nth(cell, partners[cell.x] - cell.x))];
        out[halo_index(out_at, cell)] = 3 * in[halo_index(in_at, cell)] + partner;
    }
}

kernel void leapfrog(const halo_launch launch, CONST_FIELD(before), CONST_FIELD(now), FIELD(next))
{
    const halo_cell cell = halo_locate(launch);
    const long i = halo_index(now_at, cell);
    if (cell.count > 0) {
        next[i] = now[i] + before[i - before_at.x] + before[i + before_at.x];
    }
}

/* Sets the point (5, 5) to the step number, and leaves all others. */
kernel void set_one(const halo_launch launch, FIELD(out), const ulong step)
{
    const halo_cell cell = halo_locate(launch);
    if (cell.count > 0 && all(halo_global(launch, cell).xy == (long2)(5, 5))) {
        out[halo_index(out_at, cell)] = (uint)step;
    }
}

kernel void square_x(const halo_launch launch, FIELD(out))
{
    const halo_cell cell = halo_locate(launch);
    if (cell.count > 0) {
        out[halo_index(out_at, cell)] = halo_global(launch, cell).x * halo_global(launch, cell).x;
    }
}

kernel void difference(const halo_launch launch, CONST_FIELD(faces), FIELD(out))
{
    const halo_cell cell = halo_locate(launch);
    const long i = halo_index(faces_at, cell);
    if (cell.count > 0) {
        out[halo_index(out_at, cell)] = faces[i + faces_at.x] - faces[i];
    }
}

/* Adds the values of its cells to a number of the user's. */
kernel void probe(const halo_launch launch, CONST_FIELD(in), global uint *total)
{
    const halo_cell cell = halo_locate(launch);
    if (cell.count > 0) {
        atomic_add(total, in[halo_index(in_at, cell)]);
    }
}

/* The group's last lane loads the cell beyond it, so a partly filled group goes wrong. */
kernel void add_from_whole_tile(const halo_launch launch, CONST_FIELD(in), FIELD(out))
{
    local uint tile[5][17];
    const size_t x = get_local_id(0);
    const size_t y = get_local_id(1);
    const halo_cell cell = halo_locate(launch);
    const long i = halo_index(in_at, cell);
    if (cell.count > 0) {
        tile[y][x] = in[i];
        if (x == 15) {
            tile[y][16] = in[i + in_at.x];
        }
        if (y == 3) {
            tile[4][x] = in[i + in_at.y];
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (cell.count > 0) {
        out[halo_index(out_at, cell)] = tile[y][x] + 3 * tile[y][x + 1] + 5 * tile[y + 1][x];
    }
}

kernel void look_up(const halo_launch launch, FIELD(u), global const uint *table)
{
    const halo_cell cell = halo_locate(launch);
    if (cell.count > 0) {
        u[halo_index(u_at, cell)] += table[u[halo_index(u_at, cell)] % 4];
    }
}

/* Each cell of `out` hashes the 3x3 cells of `in` around the one at `up / down` of its index. */
kernel void resample(const halo_launch launch, CONST_FIELD(in), FIELD(out), const int up,
                     const int down)
{
    const halo_cell cell = halo_locate(launch);
    halo_cell from = cell;
    from.x = cell.x * up / down;
    from.y = cell.y * up / down;
    if (cell.count > 0) {
        global uint *result = out + halo_index(out_at, cell);
        *result =
            hash_of_stencil(in + halo_index(in_at, from), in_at, (int3)(1, 1, 0), true, *result);
    }
}

/* The work-item at the end of each run of `length` cells along x computes all of that run. */
kernel void march_backwards(const halo_launch launch, FIELD(u), const uint length)
{
    const halo_cell cell = halo_locate(launch);
    for (int n = 1; cell.count > 0 && cell.x % length == length - 1 && n < length; n++) {
        u[halo_index(u_at, nth(cell, -n))] += u[halo_index(u_at, nth(cell, 1 - n))];
    }
}

/* Adds the faces, normal to y, of the cell that holds this one in a grid half as fine. */
kernel void add_coarse_faces(const halo_launch launch, CONST_FIELD(faces), FIELD(u))
{
    const halo_cell cell = halo_locate(launch);
    const long i = halo_index(faces_at, (halo_cell){cell.x / 2, cell.y / 2, 0, 1});
    if (cell.count > 0) {
        u[halo_index(u_at, cell)] += faces[i] + 3 * faces[i + faces_at.y];
    }
}
