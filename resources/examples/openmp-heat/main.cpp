// Spreads heat round a ring on the device, and checks the result on the host.
#include <stdio.h>
#include <stdlib.h>

#include "heat.h"

constexpr int n = 4096;
static double cells[n], spare[n], expected[n];

int main(int argc, char** argv) {
  const int rounds = argc > 1 ? atoi(argv[1]) : 200;
  cells[n / 2] = expected[n / 2] = 1000;

  double heat = 0;
  // One copy in and one copy out, however many kernels run in between.
#pragma omp target data map(tofrom : cells) map(alloc : spare)
  {
    for (int round = 0; round < rounds; ++round) {
      diffuse(cells, spare, n);
      diffuse(spare, cells, n);
    }
    heat = total(cells, n);
  }

  for (int round = 0; round < rounds; ++round) {
    for (int i = 0; i < n; ++i) spare[i] = next_value(expected, i, n);
    for (int i = 0; i < n; ++i) expected[i] = next_value(spare, i, n);
  }
  int wrong = 0;
  for (int i = 0; i < n; ++i) wrong += !(cells[i] - expected[i] < 1e-9 && expected[i] - cells[i] < 1e-9);
  printf("total heat %.3f, peak %.3f, %d wrong cells\n", heat, cells[n / 2], wrong);
  return wrong != 0;
}
