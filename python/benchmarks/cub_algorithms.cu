// The kernels of one CUB algorithm, with an operator that another module defines.
#if defined(REDUCE)
#include <cub/device/device_reduce.cuh>
#elif defined(SCAN)
#include <cub/device/device_scan.cuh>
#else
#include <cub/device/device_merge_sort.cuh>
#endif

extern "C" __device__ int op(int left, int right);

struct Operator {
    __device__ int operator()(int left, int right) const { return op(left, right); }
};

cudaError_t run(void* scratch, size_t& bytes, int* in, int* out, int count) {
#if defined(REDUCE)
    return cub::DeviceReduce::Reduce(scratch, bytes, in, out, count, Operator{}, 0);
#elif defined(SCAN)
    return cub::DeviceScan::InclusiveScan(scratch, bytes, in, out, Operator{}, count);
#else
    return cub::DeviceMergeSort::SortKeys(scratch, bytes, in, count, Operator{});
#endif
}
