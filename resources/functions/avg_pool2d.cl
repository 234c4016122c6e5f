// TOSA's AVG_POOL2D.
#include "tensor.h"
#include "window.h"
#include "scale.h"

kernel GROUP_OF(WG) void avg_pool2d(global const IN_T* input, global OUT_T* output,
                                    WINDOW_PARAMETERS, int input_zp, int output_zp) {
    const Place at = my_place(out_h, out_w, channels);
    if (at.image >= batch) return;
    const int top = at.y * stride_y - pad_top, bottom = min(top + kernel_h, height);
    const int left = at.x * stride_x - pad_left, right = min(left + kernel_w, width);

    ACC_T sum = 0;
    for (int y = max(top, 0); y < bottom; y++)
        for (int x = max(left, 0); x < right; x++)
            sum += CENTRED(input[((at.image * height + y) * width + x) * channels + at.channel], input_zp);
    const int count = (bottom - max(top, 0)) * (right - max(left, 0));
#if FLOATING
    output[get_global_id(0)] = sum / count;
#else
    // The standard divides by multiplying with this fixed-point reciprocal, and that decides the rounding.
    const int bits = 32 - clz(count - 1);
    const int reciprocal = (int)((((1L << 30) + 1) << bits) / count);
    output[get_global_id(0)] = convert_char_sat(scaled(sum, reciprocal, 30 + bits, 0) + output_zp);
#endif
}
