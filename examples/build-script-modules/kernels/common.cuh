// Each file that includes this defines it, which one program would not allow.
__device__ unsigned thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
