// One function of a table takes far more registers than the others, and every kernel may call it.
#include "../kernel.cuh"
#include "library.cuh"

__device__ float nearer(float one, float other) { return fminf(one, other); }

static __device__ __forceinline__ float march(const float *in, int n, int first, int kinds, int pose, int steps) {
  float distance = 0;
#pragma unroll 1
  for (int step = 0, i = THREAD; step < steps; step++, i = (i + 4096) & (n - 1))
    distance += shape(first + (blockIdx.x + step) % kinds)({in[i], in[i ^ 1], distance}, {in[i ^ 2] + 2, 2, 3}, pose);
  return distance;
}

KERNEL(never_heavy) { out[THREAD] = march(in, n, 1, 5, 1, 16); }
KERNEL(always_heavy) { out[THREAD] = march(in, n, 0, 1, 1, 1); }

// The two worst cases for a limit on registers: little work in each call, and too few warps to gain from it.
KERNEL(heavy_short_path) { out[THREAD] = march(in, n, 0, 1, 0, 16); }
KERNEL(heavy_in_few_blocks) { out[THREAD] = blockIdx.x < 64 ? march(in, n, 0, 1, 1, 16) : 0; }
