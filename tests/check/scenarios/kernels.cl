kernel void produce(global int *out)
{
    out[get_global_id(0)] = 1;
}

kernel void consume(global const int *in, global int *out)
{
    out[get_global_id(0)] = in[get_global_id(0)];
}

kernel void consume_constant(constant int *in, global int *out)
{
    out[get_global_id(0)] = in[get_global_id(0)];
}

/* The pointer is const; what it points to is not. */
kernel void consume_writable(global int *const in, global int *out)
{
    out[get_global_id(0)] = in[get_global_id(0)];
}

typedef struct {
    ulong bits;
} Word;

#define TWO(type, name) type name##0, type name##1
#define EIGHT(type, name)                                                                          \
    TWO(type, name##0), TWO(type, name##1), TWO(type, name##2), TWO(type, name##3)
#define THIRTY_TWO(type, name)                                                                     \
    EIGHT(type, name##0), EIGHT(type, name##1), EIGHT(type, name##2), EIGHT(type, name##3)

kernel void many(THIRTY_TWO(global const int *, in), THIRTY_TWO(global int *, out), ulong scalar,
                 Word word, local int *scratch)
{
    out331[get_global_id(0)] = in000[get_global_id(0)];
}
