#include "../kernel.cuh"
#include "library.cuh"

KERNEL(known_class) {
  int i = THREAD;
  Circle circle(0.7f);
  out[i] = coverage(circle, in[i], in[i ^ 1]);
}

// The class depends on the data, and differs within a warp.
KERNEL(either_class) {
  int i = THREAD;
  Circle circle(0.7f);
  Square square(0.6f);
  const Shape *shape = &circle;
  if (in[i ^ 2] > 0.25f) shape = &square;
  out[i] = coverage(*shape, in[i], in[i ^ 1]);
}

static __device__ float cubic(float x) { return fmaf(fmaf(x, x, -2), x, 1); }

KERNEL(function_pointer) {
  int i = THREAD;
  out[i] = integrate(cubic, 0, in[i]);
}

KERNEL(table_of_4) {
  unsigned state = THREAD;
  for (int j = 0; j < 32; j++) state = mixer(blockIdx.x + j)(state, j);
  out[THREAD] = state;
}

// Too many targets to test for, so the calls stay indirect.
KERNEL(table_of_24) {
  unsigned state = THREAD;
  for (int j = 0; j < 32; j++) state = blender(blockIdx.x + j)(state, j, n);
  out[THREAD] = state;
}

KERNEL(eight_classes) {
  Parabola<0> a; Parabola<1> b; Parabola<2> c; Parabola<3> d;
  Parabola<4> e; Parabola<5> f; Parabola<6> g; Parabola<7> h;
  const Curve *curves[] = {&a, &b, &c, &d, &e, &f, &g, &h};
  out[THREAD] = area(*curves[blockIdx.x % 8], in[THREAD]);
}
