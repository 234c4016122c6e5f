#include "heat.h"

double total(const double* cells, int n) {
  double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(to : cells[0 : n])
  for (int i = 0; i < n; ++i) sum += cells[i];
  return sum;
}
