// TOSA's MUL. Without a shift, a product of integers keeps its low 32 bits.
#include "tensor.h"
#include "elementwise.h"
#include "broadcast.h"

kernel GROUP_OF(WG) void mul(global const IN_T* a, global const IN_T* b, global OUT_T* output,
                             int count, int8 sizes, int8 a_steps, int8 b_steps, int shift) {
    FOR_EACH_ELEMENT(at, count) {
        const int2 from = sources(at, sizes, a_steps, b_steps);
#if FLOATING
        output[at] = a[from.x] * b[from.y];
#else
        const long product = (long)a[from.x] * b[from.y];
        output[at] = (int)(shift ? ((product >> (shift - 1)) + 1) >> 1 : product);
#endif
    }
}
