// Loads the module named by its argument and runs `test`, for a debugger to stop in.
#include <cuda_runtime.h>

int main(int, char **arguments)
{
    cudaLibrary_t library;
    cudaKernel_t kernel;
    void *out;
    void *parameters[] = {&out};
    return cudaMalloc(&out, 512) || cudaLibraryLoadFromFile(&library, arguments[1], 0, 0, 0, 0, 0, 0) ||
           cudaLibraryGetKernel(&kernel, library, "test") || cudaLaunchKernel(kernel, 1, 32, parameters, 0, 0) ||
           cudaDeviceSynchronize();
}
