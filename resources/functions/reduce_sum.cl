// TOSA's REDUCE_SUM.
#include "tensor.h"
#include "reduce.h"

kernel GROUP_OF(WG) void reduce_sum(global const IN_T* input, global OUT_T* output,
                                    int outer, int extent, int inner) {
    const Share share = my_share(extent, inner);
    const bool wanted = share.result < outer * inner;
    ACC_T sum = 0;
    for (int at = share.part; wanted && at < extent; at += SPLIT)
        sum += input[share.first + at * inner];
#if SPLIT > 1
    local ACC_T parts[WG];
    const int item = get_local_id(0);
    parts[item] = sum;
    for (int partner = SPLIT / 2; partner > 0; partner /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (share.part < partner)
            parts[item] += parts[item + partner * share.apart];
    }
    sum = parts[item];
#endif
    if (wanted && share.part == 0) output[share.result] = sum;
}
