// TOSA's MAX_POOL2D.
#include "tensor.h"
#include "window.h"
#include "maximum.h"

kernel GROUP_OF(WG) void max_pool2d(global const IN_T* input, global OUT_T* output,
                                    WINDOW_PARAMETERS, int ignore_nan) {
    const Place at = my_place(out_h, out_w, channels);
    if (at.image >= batch) return;
    const int top = at.y * stride_y - pad_top, bottom = min(top + kernel_h, height);
    const int left = at.x * stride_x - pad_left, right = min(left + kernel_w, width);

    ACC_T most = LOWEST(ignore_nan);
    for (int y = max(top, 0); y < bottom; y++)
        for (int x = max(left, 0); x < right; x++) {
            const ACC_T value = input[((at.image * height + y) * width + x) * channels + at.channel];
            most = larger(most, value, ignore_nan);
        }
    output[get_global_id(0)] = most;
}
