// Solves one implicit step of the heat equation, 5u - (the four neighbours) = b, by Jacobi iteration.
#include <stdio.h>

#define N 384
#define MOST_SWEEPS 500

static double b[N][N], u[N][N], next[N][N];

static double answer(int i, int j) { return i * (N - 1 - i) * j * (N - 1 - j) / 1e7; }

int main(void) {
  for (int i = 1; i < N - 1; i++)
    for (int j = 1; j < N - 1; j++)
      b[i][j] = 5 * answer(i, j) - answer(i - 1, j) - answer(i + 1, j) - answer(i, j - 1) - answer(i, j + 1);

  int sweeps = 0;
  for (double change = 1; change > 1e-12 && sweeps < MOST_SWEEPS; sweeps++) {
#pragma omp target teams distribute parallel for collapse(2)
    for (int i = 1; i < N - 1; i++)
      for (int j = 1; j < N - 1; j++)
        next[i][j] = (b[i][j] + u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]) / 5;

    change = 0;
#pragma omp target teams distribute parallel for collapse(2) reduction(+ : change)
    for (int i = 1; i < N - 1; i++)
      for (int j = 1; j < N - 1; j++) {
        change += (next[i][j] - u[i][j]) * (next[i][j] - u[i][j]);
        u[i][j] = next[i][j];
      }
  }

  int wrong = 0;
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) wrong += !(u[i][j] - answer(i, j) < 1e-6 && answer(i, j) - u[i][j] < 1e-6);
  printf("%s after %d sweeps\n", wrong ? "wrong" : "solved", sweeps);
  return wrong != 0;
}
