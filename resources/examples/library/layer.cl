#include "activations.h"

__kernel void activate(__global const float *x, __global float *out, float beta)
{
    size_t i = get_global_id(0);
    out[i] = swish(x[i], beta);
}
