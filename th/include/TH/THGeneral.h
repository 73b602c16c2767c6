/* Errors, memory and threads. */
#ifndef TH_GENERAL_H
#define TH_GENERAL_H

/* Code written for Torch7 counts on getting these from TH. */
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef __cplusplus
#define TH_EXTERNC extern "C"
#else
#define TH_EXTERNC extern
#endif
#define TH_API TH_EXTERNC __attribute__((visibility("default")))

#ifndef M_PI
#define M_PI 3.14159265358979323846
#endif

/* Index tensors given to TH count from this. */
#define TH_INDEX_BASE 1

/* THBlas.h and THLapack.h always work. */
#ifndef USE_BLAS
#define USE_BLAS
#endif
#ifndef USE_LAPACK
#define USE_LAPACK
#endif

/* Each gives `b` if either is NaN, which old code relies on when it clamps. */
#define THMin(a, b) ((a) < (b) ? (a) : (b))
#define THMax(a, b) ((a) > (b) ? (a) : (b))

/* Each of these expands its arguments before it joins them. */
#define TH_CONCAT_2(a, b) TH_PASTE_(a, b, , )
#define TH_CONCAT_3(a, b, c) TH_PASTE_(a, b, c, )
#define TH_CONCAT_4(a, b, c, d) TH_PASTE_(a, b, c, d)
#define TH_CONCAT_STRING_2(a, b) TH_QUOTE_(a, b, , )
#define TH_CONCAT_STRING_3(a, b, c) TH_QUOTE_(a, b, c, )
#define TH_CONCAT_STRING_4(a, b, c, d) TH_QUOTE_(a, b, c, d)
#define TH_PASTE_(a, b, c, d) a##b##c##d
#define TH_QUOTE_(a, b, c, d) #a #b #c #d

#define TH_DESC_BUFF_LEN 64
typedef struct THDescBuff {
    char str[TH_DESC_BUFF_LEN];
} THDescBuff;

/* "[2 x 3]", cut short with "..." where it would not fit. */
TH_API THDescBuff _THSizeDesc(const long *size, const long ndim);

/* A handler should exit or jump. If it returns, the library's own call has changed nothing and
 * gives NULL or 0. With no handler set, an error prints its message and exits with 255. */
typedef void (*THErrorHandlerFunction)(const char *message, void *data);
typedef void (*THArgErrorHandlerFunction)(int arg_number, const char *message, void *data);

/* For the calling thread. NULL hands it back to the default. */
TH_API void THSetErrorHandler(THErrorHandlerFunction handler, void *data);
TH_API void THSetArgErrorHandler(THArgErrorHandlerFunction handler, void *data);
/* For every thread that has none of its own. */
TH_API void THSetDefaultErrorHandler(THErrorHandlerFunction handler, void *data);
TH_API void THSetDefaultArgErrorHandler(THArgErrorHandlerFunction handler, void *data);

TH_API void _THError(const char *file, const int line, const char *fmt, ...);
TH_API void _THArgCheck(const char *file, int line, int condition, int arg_number, const char *fmt,
                        ...);
TH_API void _THAssertionFailed(const char *file, const int line, const char *expr, const char *fmt,
                               ...);

#define THError(...) _THError(__FILE__, __LINE__, __VA_ARGS__)
#define THArgCheck(condition, ...) _THArgCheck(__FILE__, __LINE__, !!(condition), __VA_ARGS__)
#define THAssertMsg(condition, ...)                                                                \
    ((condition) ? (void)0 : _THAssertionFailed(__FILE__, __LINE__, #condition, __VA_ARGS__))
#define THAssert(condition)                                                                        \
    ((condition) ? (void)0 : _THAssertionFailed(__FILE__, __LINE__, #condition, ""))

/* These mix freely with malloc and free. A size of 0 gives NULL. */
TH_API void *THAlloc(ptrdiff_t size);
TH_API void *THRealloc(void *ptr, ptrdiff_t size);
TH_API void THFree(void *ptr);

/* The calling thread's garbage collector: it runs when an allocation fails, and whenever the
 * thread's net allocations have grown by 256 MiB. THHeapUpdate counts memory held elsewhere. */
TH_API void THSetGCHandler(void (*handler)(void *data), void *data);
TH_API void THHeapUpdate(ptrdiff_t size);

/* For the calling thread, and also in any OpenMP that the process has loaded by then. */
TH_API void THSetNumThreads(int num_threads);
TH_API int THGetNumThreads(void);
TH_API int THGetNumCores(void);
/* Takes the thread count from the environment now, unless it is already settled. */
TH_API void THInferNumThreads(void);

TH_API double THLog1p(const double x);

#endif
