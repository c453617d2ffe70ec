// Every kernel takes (in, out, n) and is launched with n threads in blocks of 256.
#pragma once
#define KERNEL(name) extern "C" __global__ void name(const float *in, float *out, int n)
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
