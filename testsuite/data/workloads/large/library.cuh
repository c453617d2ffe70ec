#pragma once
__device__ float turbulence(float x, float y, float z, unsigned seed);
