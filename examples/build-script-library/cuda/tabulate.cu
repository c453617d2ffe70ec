__device__ int curve(int x);

static __global__ void tabulate_kernel(int *table) { table[threadIdx.x] = curve(threadIdx.x); }

// Fills `count` numbers on the GPU, at most 1024. Returns the runtime's error code.
extern "C" int tabulate(int *table, int count) {
    int *on_device;
    if (cudaError_t error = cudaMalloc(&on_device, count * sizeof(int))) return error;
    tabulate_kernel<<<1, count>>>(on_device);
    cudaError_t error = cudaGetLastError();
    if (!error) error = cudaMemcpy(table, on_device, count * sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(on_device);
    return error;
}
