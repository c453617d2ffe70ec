#include "library.cuh"

#define INLINE static __device__ __forceinline__
INLINE float3 operator-(float3 a, float3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
INLINE float3 operator*(float3 a, float s) { return {__fmul_rn(a.x, s), __fmul_rn(a.y, s), __fmul_rn(a.z, s)}; }
INLINE float dot(float3 a, float3 b) { return fmaf(a.x, b.x, fmaf(a.y, b.y, a.z * b.z)); }

INLINE float to_edge(float3 p, float3 a, float3 b) {
  float3 edge = b - a, from = p - a;
  float3 rest = from - edge * __saturatef(dot(from, edge) / dot(edge, edge));
  return dot(rest, rest);
}

INLINE float3 corner(float3 size, int i) {
  return {__fmul_rn(size.x, i * 37 % 101 / 101.0f), __fmul_rn(size.y, i * 53 % 103 / 103.0f), __fmul_rn(size.z, i * 71 % 107 / 107.0f)};
}

template <int FACETS, int STRIDE> INLINE float facets(float3 p, float3 size) {
  float nearest = 1e9f;
#pragma unroll
  for (int i = 0; i < FACETS; i++) {
    float3 a = corner(size, i % 28), b = corner(size, (i * STRIDE + 1) % 29 + 28), c = corner(size, 60 + i);
    nearest = fminf(nearest, sqrtf(fminf(to_edge(p, a, b), fminf(to_edge(p, b, c), to_edge(p, c, a)))));
  }
  return nearest;
}

static __device__ float statue(float3 p, float3 size, int pose) {
  if (pose == 0) return nearer(dot(p, p), size.x);
  return nearer(pose == 1 ? facets<33, 3>(p, size) : facets<33, 5>(p, size), size.y);
}

template <int N> static __device__ float ball(float3 p, float3 size, int) { return sqrtf(dot(p, p)) - __fmul_rn(size.x, N); }

static __device__ Distance shapes[] = {statue, ball<1>, ball<2>, ball<3>, ball<4>, ball<5>};
__device__ Distance shape(int which) { return shapes[which]; }
