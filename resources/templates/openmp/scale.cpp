#include "scale.h"

void scale(float* values, int n, float factor) {
#pragma omp target teams distribute parallel for map(tofrom : values[0 : n])
  for (int i = 0; i < n; ++i) values[i] *= factor;
}
