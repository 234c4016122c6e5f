// TOSA's REDUCE_MAX.
#include "tensor.h"
#include "maximum.h"
#include "reduce.h"

kernel GROUP_OF(WG) void reduce_max(global const IN_T* input, global OUT_T* output,
                                    int outer, int extent, int inner, int ignore_nan) {
    const Share share = my_share(extent, inner);
    const bool wanted = share.result < outer * inner;
    ACC_T most = LOWEST(ignore_nan);
    for (int at = share.part; wanted && at < extent; at += SPLIT)
        most = larger(most, input[share.first + at * inner], ignore_nan);
#if SPLIT > 1
    local ACC_T parts[WG];
    const int item = get_local_id(0);
    parts[item] = most;
    for (int partner = SPLIT / 2; partner > 0; partner /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (share.part < partner)
            parts[item] = larger(parts[item], parts[item + partner * share.apart], ignore_nan);
    }
    most = parts[item];
#endif
    if (wanted && share.part == 0) output[share.result] = most;
}
