#pragma once
#include <cuda_runtime.h>

constexpr int bins = 256;

// Both take device pointers, and return once the kernel is queued.
void generate(unsigned char* values, unsigned n);
void count(const unsigned char* values, unsigned n, unsigned* counts);

__host__ __device__ inline unsigned char value_at(unsigned i) {
  i *= 2654435761u;
  i ^= i >> 15;
  return (i * i) >> 24;
}
