#include "library.cuh"

__device__ void accumulate(Tile *tile, const float *column, const float *row) {
  float a[8], b[8];
  for (int i = 0; i < 8; i++) a[i] = column[i], b[i] = row[i];
  for (int i = 0; i < 8; i++)
    for (int j = 0; j < 8; j++) tile->sum[i][j] = fmaf(a[i], b[j], tile->sum[i][j]);
}

// The length is an argument, so the cells fit registers only once this loop is unrolled.
__device__ void relax(float *cells, int count, float rate) {
  for (int i = 1; i < count - 1; i++) cells[i] = fmaf(rate, cells[i - 1] + cells[i + 1] - 2 * cells[i], cells[i]);
}
