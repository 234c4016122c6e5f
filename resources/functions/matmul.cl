// TOSA's MATMUL: output[batch, m, n] = a[batch, m, k] * b[batch, k, n].
//
// A work-group makes a tile of TILE_M x TILE_N, and a work-item ITEM_M x ITEM_N of it in registers.
// STAGED = 1 passes the inputs through local memory, TILE_K deep at a time, which suits a GPU.
// STAGED = 0 reads them through the caches into wide vectors, which suits a CPU.
#include "tensor.h"

#define ITEMS ((TILE_M / ITEM_M) * (TILE_N / ITEM_N))
#define UNROLLED _Pragma("unroll")

#if STAGED

// 32 neighbouring work-items form 4 rows of 8, and each takes fragments of 4 x 4 that interleave with its
// neighbours'. So they read local memory as whole vectors, without bank conflicts.
#define LANES_M 4
#define LANES_N 8
#define PITCH_A (TILE_M / 4 + 1)  // in vectors; the spare one spreads the transposing stores over the banks
#define PITCH_B (TILE_N / 4)
#define LOADS_A (TILE_M * TILE_K / 4 / ITEMS)
#define LOADS_B (TILE_N * TILE_K / 4 / ITEMS)
#define ROWS_A (ITEMS / (TILE_K / 4))  // the rows that one load by the whole group covers
#define ROWS_B (ITEMS / PITCH_B)

typedef JOIN(ACC_T, 4) Four;

// Four elements, from an address that is aligned for them.
Four load_four(global const IN_T* from, int zero_point) {
    return CENTRED(JOIN(convert_, JOIN(ACC_T, 4))(*(global const JOIN(IN_T, 4)*)from), zero_point);
}

// Four elements of which only the first `left` exist. The others are zero.
Four load_some(global const IN_T* from, int left, int zero_point) {
    return (Four)(left > 0 ? CENTRED(from[0], zero_point) : 0, left > 1 ? CENTRED(from[1], zero_point) : 0,
                  left > 2 ? CENTRED(from[2], zero_point) : 0, left > 3 ? CENTRED(from[3], zero_point) : 0);
}

// Global memory to registers, for the slice that starts at `depth`.
#define FETCH(depth)                                                                                         \
    if ((depth) + TILE_K <= unguarded_depth) {                                                               \
        UNROLLED for (int i = 0; i < LOADS_A; i++) next_a[i] = load_four(a + i * ROWS_A * k, a_zp);          \
        UNROLLED for (int i = 0; i < LOADS_B; i++) next_b[i] = load_four(b + i * ROWS_B * n, b_zp);          \
    } else {                                                                                                 \
        UNROLLED for (int i = 0; i < LOADS_A; i++) next_a[i] =                                               \
            load_some(a + i * ROWS_A * k, top + a_row + i * ROWS_A < m ? k - (depth) - a_column : 0, a_zp);  \
        UNROLLED for (int i = 0; i < LOADS_B; i++) next_b[i] =                                               \
            load_some(b + i * ROWS_B * n, (depth) + b_row + i * ROWS_B < k ? n - left - b_column : 0, b_zp); \
    }                                                                                                        \
    a += TILE_K;                                                                                             \
    b += TILE_K * n

// Registers to local memory. The slice of a is transposed on the way.
#define STAGE(side)                                                                   \
    UNROLLED for (int i = 0; i < LOADS_A; i++) {                                      \
        local ACC_T* to = (local ACC_T*)slice_a[side][a_column] + a_row + i * ROWS_A; \
        to[0] = next_a[i].x;                                                          \
        to[4 * PITCH_A] = next_a[i].y;                                                \
        to[8 * PITCH_A] = next_a[i].z;                                                \
        to[12 * PITCH_A] = next_a[i].w;                                               \
    }                                                                                 \
    UNROLLED for (int i = 0; i < LOADS_B; i++)                                        \
        slice_b[side][b_row + i * ROWS_B][b_column / 4] = next_b[i];                  \
    barrier(CLK_LOCAL_MEM_FENCE)

// Local memory to the fragments of one step.
#define READ(side, step)                                                 \
    UNROLLED for (int i = 0; i < ITEM_M / 4; i++)                        \
        part_a[(step) % 2][i] = slice_a[side][step][my_m + i * LANES_M]; \
    UNROLLED for (int j = 0; j < ITEM_N / 4; j++)                        \
        part_b[(step) % 2][j] = slice_b[side][step][my_n + j * LANES_N]

#define MULTIPLY(step)                                                               \
    UNROLLED for (int i = 0; i < ITEM_M / 4; i++)                                    \
        UNROLLED for (int j = 0; j < ITEM_N / 4; j++) {                              \
            const Four down = part_a[(step) % 2][i], across = part_b[(step) % 2][j]; \
            sums[4 * i][j] += down.x * across;                                       \
            sums[4 * i + 1][j] += down.y * across;                                   \
            sums[4 * i + 2][j] += down.z * across;                                   \
            sums[4 * i + 3][j] += down.w * across;                                   \
        }

#endif

kernel GROUP_OF(ITEMS) void matmul(global const IN_T* restrict a, global const IN_T* restrict b,
                                   global OUT_T* restrict output,
                                   int batch, int m, int n, int k, int a_zp, int b_zp) {
    const int item = get_local_id(0), group = get_group_id(0);
    const int tiles_n = CEIL_DIV(n, TILE_N), tiles_m = CEIL_DIV(m, TILE_M);
    const int matrix = group / tiles_n / tiles_m;
    const int top = group / tiles_n % tiles_m * TILE_M, left = group % tiles_n * TILE_N;
    a += matrix * m * k;
    b += matrix * k * n;
    output += matrix * m * n;

#if STAGED
    // Two sides: one is filled while the other is read, so a slice costs one barrier.
    local Four slice_a[2][TILE_K][PITCH_A], slice_b[2][TILE_K][PITCH_B];
    const int warp = item / 32, lane = item % 32, warps_n = TILE_N / (LANES_N * ITEM_N);
    const int my_m = warp / warps_n * (LANES_M * ITEM_M / 4) + lane / 2 % LANES_M;
    const int my_n = warp % warps_n * (LANES_N * ITEM_N / 4) + lane / (2 * LANES_M) * 2 + lane % 2;
    const int a_row = item / (TILE_K / 4), a_column = item % (TILE_K / 4) * 4;
    const int b_row = item / PITCH_B, b_column = item % PITCH_B * 4;
    const bool interior = top + TILE_M <= m && left + TILE_N <= n && k % 4 == 0 && n % 4 == 0;
    const int unguarded_depth = interior ? k : 0;
    a += (long)(top + a_row) * k + a_column;
    b += (long)b_row * n + left + b_column;

    Four next_a[LOADS_A], next_b[LOADS_B], part_a[2][ITEM_M / 4], part_b[2][ITEM_N / 4];
    Four sums[ITEM_M][ITEM_N / 4];
    UNROLLED for (int i = 0; i < ITEM_M; i++)
        UNROLLED for (int j = 0; j < ITEM_N / 4; j++) sums[i][j] = 0;

    FETCH(0);
    STAGE(0);
    READ(0, 0);
    for (int depth = 0, side = 0; depth < k; depth += TILE_K) {
        FETCH(depth + TILE_K);  // used only after the arithmetic below, which hides the wait
        UNROLLED for (int step = 0; step < TILE_K - 1; step++) {
            READ(side, step + 1);
            MULTIPLY(step);
        }
        side ^= 1;
        STAGE(side);
        READ(side, 0);
        MULTIPLY(TILE_K - 1);
    }

    UNROLLED for (int i = 0; i < ITEM_M; i++)
        UNROLLED for (int j = 0; j < ITEM_N / 4; j++) {
            const int row = top + (my_m + i / 4 * LANES_M) * 4 + i % 4;
            const int column = left + (my_n + j * LANES_N) * 4;
            global OUT_T* to = output + (long)row * n + column;
            if (interior) {
                *(global Four*)to = sums[i][j];
            } else if (row < m) {
                if (column < n) to[0] = sums[i][j].x;
                if (column + 1 < n) to[1] = sums[i][j].y;
                if (column + 2 < n) to[2] = sums[i][j].z;
                if (column + 3 < n) to[3] = sums[i][j].w;
            }
        }
#else
    const int row = top + item % (TILE_M / ITEM_M) * ITEM_M;
    const int column = left + item / (TILE_M / ITEM_M) * ITEM_N;
    if (row >= m || column >= n) return;
    const int columns = min(n - column, ITEM_N);

    JOIN(ACC_T, ITEM_N) sums[ITEM_M];
    UNROLLED for (int i = 0; i < ITEM_M; i++) sums[i] = 0;
    for (int depth = 0; depth < k; depth++) {
        // A vector may run on into the next row, whose products are dropped, but not past the matrix.
        const int from = depth * n + column;
        JOIN(IN_T, ITEM_N) loaded;
        if (from + ITEM_N <= k * n) {
            loaded = JOIN(vload, ITEM_N)(0, b + from);
        } else {
            IN_T last[ITEM_N];
            for (int j = 0; j < ITEM_N; j++) last[j] = j < columns ? b[from + j] : 0;
            loaded = JOIN(vload, ITEM_N)(0, last);
        }
        const JOIN(ACC_T, ITEM_N) across = CENTRED(JOIN(convert_, JOIN(ACC_T, ITEM_N))(loaded), b_zp);
        UNROLLED for (int i = 0; i < ITEM_M; i++)
            sums[i] += CENTRED(a[min(row + i, m - 1) * k + depth], a_zp) * across;
    }
    UNROLLED for (int i = 0; i < ITEM_M; i++) {
        ACC_T results[ITEM_N];
        JOIN(vstore, ITEM_N)(sums[i], 0, results);
        for (int j = 0; j < columns && row + i < m; j++) output[(row + i) * n + column + j] = results[j];
    }
#endif
}
