// Runs the embedded kernel through cudaLibraryLoadData and prints what it wrote.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstdlib>

#include "kernels.h"

static void check(cudaError_t result) {
    if (result != cudaSuccess) {
        std::fprintf(stderr, "%s\n", cudaGetErrorString(result));
        std::exit(1);
    }
}

int main() {
    cudaLibrary_t library;
    cudaKernel_t kernel;
    void *out;
    unsigned values[4];
    void *arguments[] = {&out};

    check(cudaLibraryLoadData(&library, kernels_fatbin, nullptr, nullptr, 0, nullptr, nullptr, 0));
    check(cudaLibraryGetKernel(&kernel, library, "test"));
    check(cudaMalloc(&out, sizeof values));
    check(cudaLaunchKernel(kernel, dim3(1), dim3(4), arguments, 0, nullptr));
    check(cudaMemcpy(values, out, sizeof values, cudaMemcpyDeviceToHost));
    std::printf("%u %u %u %u\n", values[0], values[1], values[2], values[3]);
}
