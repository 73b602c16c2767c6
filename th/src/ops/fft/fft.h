/* Discrete Fourier transforms over any dimensions of a tensor. The caller supplies the
 * one-dimensional kernels, which are NumPy's. */
#pragma once

#include "core/view.h"

typedef enum { TH_FFT, TH_IFFT, TH_RFFT_EVEN, TH_RFFT_ODD, TH_IRFFT, TH_FFT_KERNELS } th_fft_kind;

/* The inner loop of a generalized ufunc `(n),()->(m)`, from an input and a scale to an output.
 * `sizes` holds the number of signals, n and m. `steps` holds the bytes between the signals of each
 * operand, and then between the elements of the input and of the output. It pads with zeros. */
typedef void th_fft_loop(char **operands, const long *sizes, const long *steps, void *data);

typedef struct {
    th_fft_loop *loop;
    void *data;
} th_fft_kernel;

typedef enum { TH_COMPLEX_TO_COMPLEX, TH_REAL_TO_COMPLEX, TH_COMPLEX_TO_REAL } th_fft_domain;

typedef struct {
    const th_fft_kernel *kernels; /* one of each kind, in the precision of the result */
    th_fft_domain domain;
    bool inverse;
    double power; /* the result is divided by the signal's size to this power */
    int count;
    int dims[TH_MAX_RANK];   /* distinct; a one-sided spectrum is halved along the last */
    long sizes[TH_MAX_RANK]; /* of the signal along each, at least 1 */
    bool threaded;           /* kernels may run on worker threads */
} th_fft_spec;

/* `src` has any dtype, and is cut or padded with zeros to fit. `dst` is aligned and dense, and
 * shares no memory with it. A kernel that fails must leave errno set, and report the failure by its
 * own means: the work is then done again on the calling thread, where that report can be seen. */
TH_ENGINE th_status th_fft(const th_view *dst, const th_view *src, const th_fft_spec *spec);
