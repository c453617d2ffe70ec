#include "../kernel.cuh"
#include "library.cuh"

#define WARP(seed)                \
  x += turbulence(x, y, z, seed); \
  y += turbulence(y, z, x, seed + 1);
#define WARP4(seed) WARP(seed) WARP(seed + 2) WARP(seed + 4) WARP(seed + 6)

KERNEL(many_sites) {
  int i = THREAD;
  float x = in[i], y = i * 1e-4f, z = 0.5f;
  WARP4(0) WARP4(8) WARP4(16) WARP4(24)
  out[i] = x + y;
}

KERNEL(few_sites) {
  int i = THREAD;
  float x = in[i], y = i * 1e-4f, z = 0.5f;
  WARP(0) WARP(2)
  out[i] = x + y;
}
