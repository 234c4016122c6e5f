#include "histogram.h"

__global__ void generate_kernel(unsigned char* values, unsigned n) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) values[i] = value_at(i);
}

void generate(unsigned char* values, unsigned n) {
  generate_kernel<<<(n + BLOCK - 1) / BLOCK, BLOCK>>>(values, n);
}
