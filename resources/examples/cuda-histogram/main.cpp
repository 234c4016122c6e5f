// Makes and counts 16 million bytes on the GPU, and checks the counts on the host.
#include <stdio.h>
#include <stdlib.h>

#include "histogram.h"

static void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
  exit(1);
}

int main() {
  const unsigned n = 1 << 24;
  unsigned char* values;
  unsigned *device_counts, counts[bins], expected[bins] = {};
  check(cudaMalloc(&values, n));
  check(cudaMalloc(&device_counts, sizeof counts));
  check(cudaMemset(device_counts, 0, sizeof counts));
  generate(values, n);
  count(values, n, device_counts);
  check(cudaGetLastError());
  check(cudaMemcpy(counts, device_counts, sizeof counts, cudaMemcpyDeviceToHost));
  check(cudaFree(values));
  check(cudaFree(device_counts));

  for (unsigned i = 0; i < n; ++i) ++expected[value_at(i)];
  int wrong = 0;
  for (int bin = 0; bin < bins; ++bin) wrong += counts[bin] != expected[bin];
  printf("%u values, %u zeros, %d wrong bins\n", n, counts[0], wrong);
  return wrong != 0;
}
