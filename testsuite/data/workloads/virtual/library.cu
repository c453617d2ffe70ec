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

template <int N> static __device__ unsigned mix(unsigned a, unsigned b) { return (a ^ a >> (N + 5)) * (2 * N + 77) + b; }
template <int N> static __device__ unsigned blend(unsigned a, unsigned b, unsigned c) { return mix<N>(a, b) ^ c; }
#define EIGHT(f, n) f<n>, f<n + 1>, f<n + 2>, f<n + 3>, f<n + 4>, f<n + 5>, f<n + 6>, f<n + 7>
static __device__ Mixer mixers[] = {mix<0>, mix<1>, mix<2>, mix<3>};
static __device__ Blender blenders[] = {EIGHT(blend, 0), EIGHT(blend, 8), EIGHT(blend, 16)};

__device__ Mixer mixer(int which) { return mixers[which % 4]; }
__device__ Blender blender(int which) { return blenders[which % 24]; }

template <int N> __device__ float Parabola<N>::at(float x) const { return fmaf(x, x + N, 1.5f * N); }
template struct Parabola<0>;
template struct Parabola<1>;
template struct Parabola<2>;
template struct Parabola<3>;
template struct Parabola<4>;
template struct Parabola<5>;
template struct Parabola<6>;
template struct Parabola<7>;

__device__ float area(const Curve &curve, float from) {
  float sum = 0;
  for (int i = 0; i < 64; i++) sum += curve.at(fmaf(i, 0.01f, from));
  return sum;
}
