// Block reductions whose operators come from another compiler.
#include "../kernel.cuh"
#include "operators.cuh"

static __device__ Summary reduce_warp(Summary mine) {
  for (int distance = 16; distance > 0; distance /= 2) {
    Summary other = {__shfl_xor_sync(~0u, mine.sum, distance), __shfl_xor_sync(~0u, mine.squares, distance),
                     __shfl_xor_sync(~0u, mine.peak, distance), __shfl_xor_sync(~0u, mine.peak_index, distance)};
    mine = combine(mine, other);
  }
  return mine;
}

KERNEL(reduce_struct) {
  __shared__ Summary warps[8];
  int i = THREAD;
  Summary mine = summarise(in[i], i);
  for (int j = 1; j < 16; j++) {
    int index = (i + j * 4096) & (n - 1);
    mine = combine(mine, summarise(in[index], index));
  }
  mine = reduce_warp(mine);
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = mine;
  __syncthreads();
  Summary all = warps[0];
  for (int w = 1; w < 8; w++) all = combine(all, warps[w]);
  out[i] = all.sum + all.squares + all.peak + all.peak_index;
}

KERNEL(reduce_status) {
  __shared__ float partial[256];
  int i = THREAD;
  float sum = 0, mine = in[i];
  for (int j = 1; j <= 32; j++) {
    float weight;
    if (weigh(&weight, mine, in[(i + j * 256) & (n - 1)]) != 0) break;
    sum += weight;
  }
  partial[threadIdx.x] = sum;
  for (int half = 128; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  __syncthreads();
  out[i] = partial[0];
}
