// TOSA's ADD.
#include "tensor.h"
#include "elementwise.h"
#include "broadcast.h"

kernel GROUP_OF(WG) void add(global const IN_T* a, global const IN_T* b, global OUT_T* output,
                             int count, int8 sizes, int8 a_steps, int8 b_steps) {
    FOR_EACH_ELEMENT(at, count) {
        const int2 from = sources(at, sizes, a_steps, b_steps);
        output[at] = a[from.x] + b[from.y];
    }
}
