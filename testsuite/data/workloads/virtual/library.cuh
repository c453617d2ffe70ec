#pragma once
struct Shape {
  __device__ virtual float distance(float x, float y) const = 0;
};
struct Circle : Shape {
  float radius;
  __device__ Circle(float radius) : radius(radius) {}
  __device__ float distance(float x, float y) const override;
};
struct Square : Shape {
  float half;
  __device__ Square(float half) : half(half) {}
  __device__ float distance(float x, float y) const override;
};
__device__ float coverage(const Shape &shape, float x, float y);
__device__ float integrate(float (*f)(float), float from, float to);

// Function `which` of a table of four, and of a table of twenty-four.
using Mixer = unsigned (*)(unsigned, unsigned);
using Blender = unsigned (*)(unsigned, unsigned, unsigned);
__device__ Mixer mixer(int which);
__device__ Blender blender(int which);

struct Curve {
  __device__ virtual float at(float x) const = 0;
};
template <int N> struct Parabola : Curve {
  __device__ float at(float x) const override;
};
__device__ float area(const Curve &curve, float from);
