// The algorithm of the builder's example `softmax`, for `ptx-bench generated`. Compile it with --use_fast_math.
#include <cuda_fp16.h>

constexpr unsigned THREADS = 128, WARPS = THREADS / 32, VECTORS = 4;

union Vector {
    uint4 bits;
    __half2 pairs[4];
};

template <typename Combine>
__device__ float reduce(const float (&values)[VECTORS * 8], float (&of_warps)[WARPS], Combine combine) {
    float all = values[0];
#pragma unroll
    for (unsigned at = 1; at < VECTORS * 8; ++at) all = combine(all, values[at]);
#pragma unroll
    for (unsigned distance = 16; distance > 0; distance /= 2) all = combine(all, __shfl_xor_sync(~0u, all, distance));
    if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = all;
    __syncthreads();
    all = of_warps[0];
#pragma unroll
    for (unsigned warp = 1; warp < WARPS; ++warp) all = combine(all, of_warps[warp]);
    return all;
}

extern "C" __global__ void __launch_bounds__(THREADS)
    softmax(const uint4 *__restrict__ input, uint4 *__restrict__ output, unsigned columns) {
    __shared__ __align__(16) float maxima[WARPS], sums[WARPS];
    const unsigned vectors = columns / 8;
    const size_t first = size_t{blockIdx.x} * vectors + threadIdx.x;

    float values[VECTORS * 8];
#pragma unroll
    for (unsigned turn = 0; turn < VECTORS; ++turn) {
        Vector vector{{0xFC00FC00, 0xFC00FC00, 0xFC00FC00, 0xFC00FC00}};
        if (threadIdx.x + turn * THREADS < vectors) vector.bits = input[first + turn * THREADS];
#pragma unroll
        for (unsigned at = 0; at < 4; ++at) {
            values[8 * turn + 2 * at] = __low2float(vector.pairs[at]);
            values[8 * turn + 2 * at + 1] = __high2float(vector.pairs[at]);
        }
    }

    const float largest = reduce(values, maxima, [](float a, float b) { return fmaxf(a, b); });
#pragma unroll
    for (float &value : values) value = __expf(value - largest);
    const float scale = 1.0f / reduce(values, sums, [](float a, float b) { return a + b; });

#pragma unroll
    for (unsigned turn = 0; turn < VECTORS; ++turn) {
        if (threadIdx.x + turn * THREADS >= vectors) continue;
        Vector vector{};
#pragma unroll
        for (unsigned at = 0; at < 4; ++at) {
            vector.pairs[at] = __floats2half2_rn(values[8 * turn + 2 * at] * scale, values[8 * turn + 2 * at + 1] * scale);
        }
        output[first + turn * THREADS] = vector.bits;
    }
}
