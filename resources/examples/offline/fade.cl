#include "easing.h"

__kernel void fade(__global const float *t, __global float *out, float gain) {
    size_t i = get_global_id(0);
    out[i] = gain * ease_out(t[i]);
}
