// TOSA's RESCALE with 32-bit multipliers. With channels = 1, one scale serves the whole tensor.
#include "tensor.h"
#include "elementwise.h"
#include "scale.h"

kernel GROUP_OF(WG) void rescale(global const IN_T* input, global const int* multiplier,
                                 global const char* shift, global OUT_T* output,
                                 int count, int channels, int input_zp, int output_zp, int double_round) {
    FOR_EACH_ELEMENT(at, count) {
        const int channel = channels > 1 ? at % channels : 0;
        const int value = scaled(input[at] - input_zp, multiplier[channel], shift[channel], double_round);
        output[at] = JOIN(JOIN(convert_, OUT_T), _sat)(add_sat(value, output_zp));
    }
}
