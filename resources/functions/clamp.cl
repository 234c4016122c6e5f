// TOSA's CLAMP. A NaN that is ignored becomes min_val.
#include "tensor.h"
#include "elementwise.h"

kernel GROUP_OF(WG) void clamp_tensor(global const IN_T* input, global OUT_T* output,
                                      int count, ACC_T min_val, ACC_T max_val, int ignore_nan) {
    FOR_EACH_ELEMENT(at, count) {
        const ACC_T value = input[at];
#if FLOATING
        output[at] = isnan(value) && !ignore_nan ? value : fmin(fmax(value, min_val), max_val);
#else
        output[at] = clamp(value, min_val, max_val);
#endif
    }
}
