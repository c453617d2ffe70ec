/* Written by ptxkit, together with the object or archive that defines these symbols. */
#ifndef PTXKIT_kernels_FATBIN_H
#define PTXKIT_kernels_FATBIN_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The fatbin. Pass it to cuModuleLoadData, cuLibraryLoadData or cudaLibraryLoadData. */
extern const unsigned char kernels_fatbin[];

/* Its size in bytes. */
extern const size_t kernels_fatbin_size;

#ifdef __cplusplus
}
#endif

#endif
