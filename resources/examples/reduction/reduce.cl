// Each work-group adds its share of `input` and writes one sum.
// The work-group size must be a power of two.
__kernel void reduce(__global const float *input, __global float *sums, __local float *scratch,
                     int count)
{
    int lane = get_local_id(0);
    float own = 0.0f;
    for (int i = get_global_id(0); i < count; i += get_global_size(0))
        own += input[i];
    scratch[lane] = own;

    for (int active = get_local_size(0) / 2; active > 0; active /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < active)
            scratch[lane] += scratch[lane + active];
    }

    if (lane == 0)
        sums[get_group_id(0)] = scratch[0];
}
