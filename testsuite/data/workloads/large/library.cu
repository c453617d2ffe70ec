// One function of about a thousand instructions: six octaves of value noise.
#include "library.cuh"

static __device__ __forceinline__ float corner(int x, int y, int z, unsigned seed) {
  unsigned h = seed + x * 0x9e3779b1u + y * 0x85ebca77u + z * 0xc2b2ae3du;
  h = (h ^ h >> 16) * 0x7feb352du;
  h = (h ^ h >> 15) * 0x846ca68bu;
  h = (h ^ h >> 16) * 0x27d4eb2fu;
  return (h >> 8) * (1.0f / 16777216);
}

static __device__ __forceinline__ float blend(float a, float b, float t) {
  return fmaf(b - a, t * t * fmaf(-2, t, 3), a);
}

static __device__ __forceinline__ float noise(float x, float y, float z, unsigned seed) {
  int i = floorf(x), j = floorf(y), k = floorf(z);
  float plane[2];
#pragma unroll
  for (int dz = 0; dz < 2; dz++)
    plane[dz] = blend(blend(corner(i, j, k + dz, seed), corner(i + 1, j, k + dz, seed), x - i),
                      blend(corner(i, j + 1, k + dz, seed), corner(i + 1, j + 1, k + dz, seed), x - i), y - j);
  return blend(plane[0], plane[1], z - k);
}

__device__ float turbulence(float x, float y, float z, unsigned seed) {
  float sum = 0;
#pragma unroll
  for (int octave = 0; octave < 6; octave++) {
    float scale = 1 << octave;
    sum = fmaf(noise(x * scale, y * scale, z * scale, seed + octave), 1 / scale, sum);
  }
  return sum;
}
