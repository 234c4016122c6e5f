#include <stdio.h>
#include <stdlib.h>

#include "scale.h"

static void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
  exit(1);
}

__global__ void scale_kernel(float* values, int n, float factor) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) values[i] *= factor;
}

void scale(float* values, int n, float factor) {
  const size_t bytes = n * sizeof(float);
  float* on_device;
  check(cudaMalloc(&on_device, bytes));
  check(cudaMemcpy(on_device, values, bytes, cudaMemcpyHostToDevice));
  scale_kernel<<<(n + 255) / 256, 256>>>(on_device, n, factor);
  check(cudaGetLastError());
  check(cudaMemcpy(values, on_device, bytes, cudaMemcpyDeviceToHost));
  check(cudaFree(on_device));
}
