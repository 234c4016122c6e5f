// TOSA's SIGMOID.
#include "tensor.h"
#include "elementwise.h"

kernel GROUP_OF(WG) void sigmoid(global const IN_T* input, global OUT_T* output, int count) {
    FOR_EACH_ELEMENT(at, count) {
        output[at] = 1.0f / (1.0f + exp(-input[at]));
    }
}
