// A box blur over a square of 2 * RADIUS + 1 pixels a side.
// The sampler decides what lies beyond the picture's edge, so the loops need no bounds checks.
__kernel void blur(__read_only image2d_t picture, __write_only image2d_t blurred, sampler_t edge)
{
    int2 centre = (int2)(get_global_id(0), get_global_id(1));
    float4 sum = 0.0f;
    for (int dy = -RADIUS; dy <= RADIUS; dy++)
        for (int dx = -RADIUS; dx <= RADIUS; dx++)
            sum += read_imagef(picture, edge, centre + (int2)(dx, dy));

    float side = 2 * RADIUS + 1;
    write_imagef(blurred, centre, sum / (side * side));
}
