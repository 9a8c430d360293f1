/* Plain OpenCL: a block of `size` cells is stored row by row, with one ghost all round. */

static bool locate(const int2 size, int2 *cell, int *index)
{
    *cell = (int2)((int)get_global_id(0), (int)get_global_id(1));
    *index = (cell->y + 1) * (size.x + 2) + cell->x + 1;
    return all(*cell < size);
}

/* out = -laplacian(in) * h^2, either on the block's shell, which reads ghosts, or within it. */
kernel void laplace(const int2 size, global float *out, global const float *in, const int shell)
{
    int2 cell;
    int i;
    if (locate(size, &cell, &i) && any(cell == 0 || cell == size - 1) == shell) {
        const int row = size.x + 2;
        const float c = in[i];
        out[i] = (c - in[i - 1]) + (c - in[i + 1]) + (c - in[i - row]) + (c - in[i + row]);
    }
}

/* out = a * out + b * in */
kernel void combine(const int2 size, global float *out, global const float *in, const float a,
                    const float b)
{
    int2 cell;
    int i;
    if (locate(size, &cell, &i)) {
        out[i] = a * out[i] + b * in[i];
    }
}
