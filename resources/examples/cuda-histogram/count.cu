#include "histogram.h"

// Each block counts in shared memory, so that few atomics reach global memory.
__global__ void count_kernel(const unsigned char* values, unsigned n, unsigned* counts) {
  __shared__ unsigned local[bins];
  for (int bin = threadIdx.x; bin < bins; bin += blockDim.x) local[bin] = 0;
  __syncthreads();
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    atomicAdd(&local[values[i]], 1);
  __syncthreads();
  for (int bin = threadIdx.x; bin < bins; bin += blockDim.x) atomicAdd(&counts[bin], local[bin]);
}

void count(const unsigned char* values, unsigned n, unsigned* counts) {
  count_kernel<<<512, BLOCK>>>(values, n, counts);
}
