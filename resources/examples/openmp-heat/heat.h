#pragma once

// Both work on arrays that are already on the device.
void diffuse(const double* from, double* to, int n);
double total(const double* cells, int n);

// One cell's next temperature. The rod is a ring, so no heat is lost.
inline double next_value(const double* cells, int i, int n) {
  return 0.5 * cells[i] + 0.25 * (cells[(i + n - 1) % n] + cells[(i + 1) % n]);
}
