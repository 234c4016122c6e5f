// Each work-item computes one element. heddle.toml holds the inputs and the expected result.
__kernel void scale(__global const float *x, __global float *out, float factor, int n)
{
    int i = get_global_id(0);
    if (i < n)
        out[i] = factor * x[i];
}
