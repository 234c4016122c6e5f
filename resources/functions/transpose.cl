// TOSA's TRANSPOSE. A tile passes through local memory, so that both reads and writes are contiguous.
//
// Columns are the output's last axis, and rows the axis that lies closest together in the input.
// The other axes number the planes: sizes lists them, ending in ones. All steps count elements.
#include "tensor.h"

kernel GROUP_OF(WG) void transpose(global const IN_T* input, global OUT_T* output,
                                   int planes, int rows, int columns, int row_in, int row_out, int column_in,
                                   int8 sizes, int8 in_steps, int8 out_steps) {
    local ACC_T tile[TILE][TILE + 1];  // the extra column spreads a column over the banks
    const int across = CEIL_DIV(columns, TILE), down = CEIL_DIV(rows, TILE), group = get_group_id(0);
    const int left = group % across * TILE, top = group / across % down * TILE;

    int from = top * row_in + left * column_in, to = top * row_out + left;
    for (int plane = group / across / down; plane > 0; plane /= sizes.s0, sizes = sizes.s12345677) {
        from += plane % sizes.s0 * in_steps.s0;
        to += plane % sizes.s0 * out_steps.s0;
        in_steps = in_steps.s12345677;
        out_steps = out_steps.s12345677;
    }
    for (int at = get_local_id(0); at < TILE * TILE; at += WG) {
        const int row = column_in == 1 ? at / TILE : at % TILE;
        const int column = column_in == 1 ? at % TILE : at / TILE;
        if (top + row < rows && left + column < columns)
            tile[row][column] = input[from + row * row_in + column * column_in];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int at = get_local_id(0); at < TILE * TILE; at += WG) {
        const int row = at / TILE, column = at % TILE;
        if (top + row < rows && left + column < columns)
            output[to + row * row_out + column] = tile[row][column];
    }
}
