/* OpenBLAS ends the process if it cannot map a buffer or allocate. So its memory is reserved before
 * it is called, while a failure can still be reported, and handed over when it asks. */
#pragma once

#include "base/compiler.h"

/* It has 128 buffers, half for its own threads. Each thread inside it uses one at a time. */
enum { TH_BLAS_BUFFER_BYTES = 32 << 20, TH_BLAS_MAX_BUFFERS = 128 };
enum { TH_BLAS_HEADROOM_BYTES = 8 << 20 };

/* Whether the process could map this much more now. */
bool th_blas_can_map(size_t bytes);

/* Sends the library's calls of mmap and malloc here. */
void th_blas_manage_memory(void *library);

/* Reserves one more buffer, permanently. */
bool th_blas_reserve_buffer(void);

/* Reserves the headroom for its small allocations, unless that is still in place. */
bool th_blas_reserve_headroom(void);

/* Allocates the calling thread's copy of its thread-local variables and ours, which the dynamic
 * loader would otherwise do mid-call, and abort if it could not. */
void th_blas_prepare_thread(void);
