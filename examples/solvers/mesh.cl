/* One work-item per node. A part's own nodes come first, from element `offset`, then its ghosts. */

/* What flows into each node, ghosts too, along the edges that this part owns. Division rounds
 * towards zero, so one end of an edge gains just what the other loses. */
kernel void gather(const uint count, global const long *heat, global long *gain, const ulong offset,
                   global const uint *starts, global const uint *neighbours)
{
    const size_t node = get_global_id(0);
    if (node < count) {
        long sum = 0;
        for (uint i = starts[node]; i < starts[node + 1]; i++) {
            sum += (heat[offset + neighbours[i]] - heat[offset + node]) / RESISTANCE;
        }
        gain[offset + node] = sum;
    }
}

kernel void apply(const uint count, global long *heat, global const long *gain, const ulong offset)
{
    const size_t node = get_global_id(0);
    if (node < count) {
        heat[offset + node] += gain[offset + node];
    }
}
