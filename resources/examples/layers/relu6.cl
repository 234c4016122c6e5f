// Keeps each value between 0 and 6, in place.
__kernel void relu6(__global float *values, int count)
{
    int i = get_global_id(0);
    if (i < count)
        values[i] = clamp(values[i], 0.0f, 6.0f);
}
