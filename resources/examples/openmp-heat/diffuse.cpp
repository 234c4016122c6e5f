#include "heat.h"

void diffuse(const double* from, double* to, int n) {
#pragma omp target teams distribute parallel for map(to : from[0 : n]) map(from : to[0 : n])
  for (int i = 0; i < n; ++i) to[i] = next_value(from, i, n);
}
