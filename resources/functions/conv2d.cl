// TOSA's CONV2D. The weights are [out_channels, kernel_h, kernel_w, channels].
// A work-item makes ITEM_C channels of ITEM_X pixels in a row, and so uses each load several times.
#include "tensor.h"
#include "window.h"

kernel GROUP_OF(WG) void conv2d(global const IN_T* input, global const IN_T* weight, global const OUT_T* bias,
                                global OUT_T* output, WINDOW_PARAMETERS, int out_channels,
                                int dilation_y, int dilation_x, int bias_step, int input_zp, int weight_zp) {
    const Place at = my_place(out_h, CEIL_DIV(out_w, ITEM_X), CEIL_DIV(out_channels, ITEM_C));
    if (at.image >= batch) return;
    const int first_x = at.x * ITEM_X, first_c = at.channel * ITEM_C;

    ACC_T sums[ITEM_X][ITEM_C] = {{0}};
    for (int ky = 0; ky < kernel_h; ky++) {
        const int y = at.y * stride_y - pad_top + ky * dilation_y;
        if (y < 0 || y >= height) continue;
        for (int kx = 0; kx < kernel_w; kx++) {
            int pixels[ITEM_X], taps[ITEM_C];  // where their channels start; -1 is padding
#pragma unroll
            for (int i = 0; i < ITEM_X; i++) {
                const int x = (first_x + i) * stride_x - pad_left + kx * dilation_x;
                pixels[i] = x >= 0 && x < width ? ((at.image * height + y) * width + x) * channels : -1;
            }
#pragma unroll
            for (int j = 0; j < ITEM_C; j++)
                taps[j] = ((min(first_c + j, out_channels - 1) * kernel_h + ky) * kernel_w + kx) * channels;

            for (int c = 0; c < channels; c++) {
                ACC_T weights[ITEM_C];
#pragma unroll
                for (int j = 0; j < ITEM_C; j++) weights[j] = CENTRED(weight[taps[j] + c], weight_zp);
#pragma unroll
                for (int i = 0; i < ITEM_X; i++) {
                    if (pixels[i] < 0) continue;
                    const ACC_T value = CENTRED(input[pixels[i] + c], input_zp);
#pragma unroll
                    for (int j = 0; j < ITEM_C; j++) sums[i][j] += value * weights[j];
                }
            }
        }
    }
    const int first = ((at.image * out_h + at.y) * out_w + first_x) * out_channels + first_c;
#pragma unroll
    for (int i = 0; i < ITEM_X; i++)
#pragma unroll
        for (int j = 0; j < ITEM_C; j++)
            if (first_x + i < out_w && first_c + j < out_channels)
                output[first + i * out_channels + j] = sums[i][j] + bias[(first_c + j) * bias_step];
}
