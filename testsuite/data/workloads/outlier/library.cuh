#pragma once
// The distance from a point to shape `which`. Shape 0 is a statue of many facets, and the others are small.
using Distance = float (*)(float3 point, float3 size, int pose);
__device__ Distance shape(int which);
__device__ float nearer(float one, float other);
