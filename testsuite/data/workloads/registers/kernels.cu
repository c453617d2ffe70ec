// Kernels whose working set fills the register file, and reaches the library through pointers.
#include "../kernel.cuh"
#include "library.cuh"

extern "C" __global__ void __launch_bounds__(256, 2) outer_products(const float *in, float *out, int n) {
  __shared__ float columns[16][128], rows[16][128];
  int i = THREAD;
  for (int j = threadIdx.x; j < 2048; j += 256) {
    columns[j / 128][j % 128] = in[(blockIdx.x * 256 + j) & (n - 1)];
    rows[j / 128][j % 128] = in[j];
  }
  __syncthreads();
  Tile tile = {};
  for (int k = 0; k < 16; k++) accumulate(&tile, &columns[k][threadIdx.x / 16 * 8], &rows[k][threadIdx.x % 16 * 8]);
  float largest = 0;
  for (int j = 0; j < 64; j++) largest = fmaxf(largest, tile.sum[j / 8][j % 8]);
  out[i] = largest;
}

KERNEL(diffusion) {
  int i = THREAD;
  float cells[24], sum = 0;
  for (int j = 0; j < 24; j++) cells[j] = in[(i + j * 256) & (n - 1)];
  for (int step = 0; step < 16; step++) relax(cells, 24, 0.2f);
  for (int j = 0; j < 24; j++) sum += cells[j];
  out[i] = sum;
}
