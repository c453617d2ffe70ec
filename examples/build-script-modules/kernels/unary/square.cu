#include "../common.cuh"

struct Square {};

// Without an input it works in place.
__global__ void run(Square, size_t count, const float *input, float *output) {
    if (thread_index() < count) {
        float x = (input ? input : output)[thread_index()];
        output[thread_index()] = x * x;
    }
}
