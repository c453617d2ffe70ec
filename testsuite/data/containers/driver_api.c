/* Runs the embedded kernel through the driver API and prints what it wrote. The driver is opened
 * at run time, so that this also links on a machine without one. */
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels.h"

static void *find(const char *name) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    void *function = driver ? dlsym(driver, name) : NULL;
    if (!function) {
        fprintf(stderr, "no %s\n", name);
        exit(1);
    }
    return function;
}

static void check(const char *name, CUresult result) {
    if (result != CUDA_SUCCESS) {
        fprintf(stderr, "%s: error %d\n", name, (int)result);
        exit(1);
    }
}

/* The extra step lets cuda.h turn a name into its current version first. */
#define NAME(function) #function
#define CALL(function, ...) \
    check(#function, ((__typeof__(&function))find(NAME(function)))(__VA_ARGS__))

int main(void) {
    CUdevice device;
    CUcontext context;
    CUmodule module;
    CUfunction kernel;
    CUdeviceptr out;
    unsigned values[4];
    void *arguments[] = {&out};

    CALL(cuInit, 0);
    CALL(cuDeviceGet, &device, 0);
    CALL(cuDevicePrimaryCtxRetain, &context, device);
    CALL(cuCtxSetCurrent, context);
    CALL(cuModuleLoadData, &module, kernels_fatbin);
    CALL(cuModuleGetFunction, &kernel, module, "test");
    CALL(cuMemAlloc, &out, sizeof values);
    CALL(cuLaunchKernel, kernel, 1, 1, 1, 4, 1, 1, 0, NULL, arguments, NULL);
    CALL(cuMemcpyDtoH, values, out, sizeof values);
    printf("%u %u %u %u\n", values[0], values[1], values[2], values[3]);
    return 0;
}
