// TOSA's DEPTHWISE_CONV2D. The weights are [kernel_h, kernel_w, channels, out_channels / channels].
// A work-item makes one channel of ITEM_X pixels in a row.
#include "tensor.h"
#include "window.h"

kernel GROUP_OF(WG) void depthwise_conv2d(global const IN_T* input, global const IN_T* weight,
                                          global const OUT_T* bias, global OUT_T* output, WINDOW_PARAMETERS,
                                          int out_channels, int dilation_y, int dilation_x, int bias_step,
                                          int input_zp, int weight_zp) {
    const Place at = my_place(out_h, CEIL_DIV(out_w, ITEM_X), out_channels);
    if (at.image >= batch) return;
    const int first_x = at.x * ITEM_X, source = at.channel / (out_channels / channels);

    ACC_T sums[ITEM_X] = {0};
    for (int ky = 0; ky < kernel_h; ky++) {
        const int y = at.y * stride_y - pad_top + ky * dilation_y;
        if (y < 0 || y >= height) continue;
        global const IN_T* row = input + (at.image * height + y) * width * channels + source;
        for (int kx = 0; kx < kernel_w; kx++) {
            const ACC_T tap = CENTRED(weight[(ky * kernel_w + kx) * out_channels + at.channel], weight_zp);
#pragma unroll
            for (int i = 0; i < ITEM_X; i++) {
                const int x = (first_x + i) * stride_x - pad_left + kx * dilation_x;
                if (x >= 0 && x < width) sums[i] += tap * CENTRED(row[x * channels], input_zp);
            }
        }
    }
    const int first = ((at.image * out_h + at.y) * out_w + first_x) * out_channels + at.channel;
#pragma unroll
    for (int i = 0; i < ITEM_X; i++)
        if (first_x + i < out_w) output[first + i * out_channels] = sums[i] + bias[at.channel * bias_step];
}
