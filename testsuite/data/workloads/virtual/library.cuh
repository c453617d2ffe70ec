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
