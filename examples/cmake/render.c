/* Draws the Mandelbrot set as text. The driver is loaded at run time, so this builds without CUDA. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "mandelbrot.h"

enum { SIZE = 64, LIMIT = 50, THREADS = 256 };

typedef unsigned long long DevicePointer;

static void *driver;

static void *find(const char *name) {
    void *function = driver ? dlsym(driver, name) : NULL;
    if (!function) {
        fprintf(stderr, "there is no NVIDIA driver to run on\n");
        exit(1);
    }
    return function;
}

static void check(const char *name, int status) {
    if (status != 0) {
        fprintf(stderr, "%s failed with error %d\n", name, status);
        exit(1);
    }
}

#define CALL(name, parameters, arguments) check(#name, ((int(*) parameters)find(#name))arguments)

int main(void) {
    static unsigned pixels[SIZE][SIZE];
    unsigned size = SIZE, limit = LIMIT;
    float step = 3.0f / SIZE;
    DevicePointer buffer;
    void *context, *module, *kernel, *arguments[] = {&buffer, &size, &step, &limit};

    printf("the fatbin has %llu bytes\n", (unsigned long long)mandelbrot_fatbin_size);
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    CALL(cuInit, (unsigned), (0));
    CALL(cuDevicePrimaryCtxRetain, (void **, int), (&context, 0));
    CALL(cuCtxSetCurrent, (void *), (context));
    CALL(cuModuleLoadData, (void **, const void *), (&module, mandelbrot_fatbin));
    CALL(cuModuleGetFunction, (void **, void *, const char *), (&kernel, module, "mandelbrot"));
    CALL(cuMemAlloc_v2, (DevicePointer *, size_t), (&buffer, sizeof pixels));
    CALL(cuLaunchKernel,
         (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **, void **),
         (kernel, SIZE * SIZE / THREADS, 1, 1, THREADS, 1, 1, 0, NULL, arguments, NULL));
    CALL(cuMemcpyDtoH_v2, (void *, DevicePointer, size_t), (pixels, buffer, sizeof pixels));

    for (int row = 0; row < SIZE; row += 2) {
        for (int column = 0; column < SIZE; column++) {
            unsigned time = pixels[row][column];
            putchar(time == LIMIT ? '#' : time > 4 ? '.' : ' ');
        }
        putchar('\n');
    }
    /* -0.5 lies in the set, and the corner outside it. */
    return pixels[SIZE / 2][SIZE / 2] == LIMIT && pixels[0][0] == 0 ? 0 : 1;
}
