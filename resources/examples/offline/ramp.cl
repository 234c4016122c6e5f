__kernel void ramp(__global float *t) {
    size_t i = get_global_id(0);
    t[i] = (float)i / get_global_size(0);
}
