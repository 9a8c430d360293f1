/* Fills four arrays with the numbers from `first` on. */
kernel void produce(global uint *a, global uint *b, global uint *c, global uint *d, uint first)
{
    const uint i = get_global_id(0);
    a[i] = first + 4 * i;
    b[i] = first + 4 * i + 1;
    c[i] = first + 4 * i + 2;
    d[i] = first + 4 * i + 3;
}

/* Folds what arrived into a digest, which a lost, late or misplaced array would change. */
kernel void consume(global const uint *a, global const uint *b, global const uint *c,
                    global const uint *d, global uint *digest)
{
    const uint i = get_global_id(0);
    digest[i] = (((digest[i] * 31 + a[i]) * 31 + b[i]) * 31 + c[i]) * 31 + d[i];
}
