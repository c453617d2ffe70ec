// The user's half of a reduction. operators.ptx is this file through clang 14:
//   clang -x cuda --cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_80 -fgpu-rdc -O2 \
//     -ffp-contract=off -D'__device__=__attribute__((device))' -S operators.cu -o operators.ptx
#include "operators.cuh"

__device__ Summary summarise(float value, int index) { return {value, value * value, value, index}; }

__device__ Summary combine(Summary a, Summary b) {
  bool first = a.peak > b.peak || (a.peak == b.peak && a.peak_index < b.peak_index);
  return {a.sum + b.sum, a.squares + b.squares, first ? a.peak : b.peak, first ? a.peak_index : b.peak_index};
}

// Numba's convention: the result goes through a pointer, and a status comes back.
__device__ int weigh(float *result, float value, float neighbour) {
  float step = value - neighbour;
  *result = step < 0 ? -step : 0.5f * step;
  return 0;
}
