// C = A * B for row-major matrices: A is M x K, B is K x N.
// A work-group computes one tile of C, and reads each element that it needs once.
__kernel void matmul(__global const float *A, __global const float *B, __global float *C,
                     int M, int N, int K)
{
    __local float a[TILE][TILE];
    __local float b[TILE][TILE];

    int x = get_local_id(0), column = get_global_id(0);
    int y = get_local_id(1), row = get_global_id(1);

    float sum = 0.0f;
    for (int start = 0; start < K; start += TILE) {
        // Tiles that overhang a matrix are filled with zeros.
        a[y][x] = row < M && start + x < K ? A[row * K + start + x] : 0.0f;
        b[y][x] = start + y < K && column < N ? B[(start + y) * N + column] : 0.0f;
        barrier(CLK_LOCAL_MEM_FENCE);

        for (int k = 0; k < TILE; k++)
            sum += a[y][k] * b[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    if (row < M && column < N)
        C[row * N + column] = sum;
}
