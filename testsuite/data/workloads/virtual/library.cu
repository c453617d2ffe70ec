#include "library.cuh"

__device__ float Circle::distance(float x, float y) const { return fmaf(x, x, y * y) - radius * radius; }
__device__ float Square::distance(float x, float y) const { return fmaxf(fabsf(x), fabsf(y)) - half; }

__device__ float coverage(const Shape &shape, float x, float y) {
  int inside = 0;
  for (int i = 0; i < 64; i++) inside += shape.distance(fmaf(i % 8, 0.05f, x), fmaf(i / 8, 0.05f, y)) < 0;
  return inside / 64.0f;
}

__device__ float integrate(float (*f)(float), float from, float to) {
  float sum = 0, step = (to - from) / 64;
  for (int i = 0; i < 64; i++) sum += f(fmaf(i + 0.5f, step, from));
  return sum * step;
}
