// Sets *wrong if any number is outside its tolerance. NaN is never inside.
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

__kernel void verify(__global const TYPE *got, __global const TYPE *expected, ulong count, TYPE rtol, TYPE atol,
                     __global int *wrong)
{
    size_t i = get_global_id(0);
    if (i >= count || got[i] == expected[i])
        return;
#ifdef REAL
    TYPE error = fabs(got[i] - expected[i]);
    if (isfinite(error) && error <= atol + rtol * fabs(expected[i]))
        return;
#endif
    *wrong = 1;
}
