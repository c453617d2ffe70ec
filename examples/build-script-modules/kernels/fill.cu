#include "common.cuh"

static __device__ unsigned filled;

extern "C" __global__ void run(float *output, unsigned count, float value) {
    if (thread_index() < count) {
        output[thread_index()] = value;
        atomicAdd(&filled, 1);
    }
}
