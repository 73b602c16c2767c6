/* THGeneral.h and THHalf.h. */
#include <TH/TH.h>

#include "base/cpu.h"
#include "base/half.h"
#include "base/memory.h"
#include "base/openmp.h"
#include "base/raise.h"
#include "base/threads.h"

void THSetErrorHandler(THErrorHandlerFunction handler, void *data)
{
    th_set_general_handler(TH_THIS_THREAD, handler, data);
}

void THSetArgErrorHandler(THArgErrorHandlerFunction handler, void *data)
{
    th_set_argument_handler(TH_THIS_THREAD, handler, data);
}

void THSetDefaultErrorHandler(THErrorHandlerFunction handler, void *data)
{
    th_set_general_handler(TH_ALL_THREADS, handler, data);
}

void THSetDefaultArgErrorHandler(THArgErrorHandlerFunction handler, void *data)
{
    th_set_argument_handler(TH_ALL_THREADS, handler, data);
}

void _THError(const char *file, const int line, const char *fmt, ...)
{
    va_list values;
    va_start(values, fmt);
    th_vrecord_error(file, line, TH_EFOREIGN, TH_NO_ARGUMENT, fmt, values);
    va_end(values);
    th_raise();
}

void _THArgCheck(const char *file, int line, int condition, int arg_number, const char *fmt, ...)
{
    if (condition)
        return;
    va_list values;
    va_start(values, fmt);
    th_vrecord_error(file, line, TH_EVALUE, arg_number, fmt, values);
    va_end(values);
    th_raise();
}

void _THAssertionFailed(const char *file, const int line, const char *expr, const char *fmt, ...)
{
    char detail[TH_MESSAGE_SIZE];
    va_list values;
    va_start(values, fmt);
    vsnprintf(detail, sizeof detail, fmt, values);
    va_end(values);
    _THError(file, line, "assertion `%s' failed%s%s", expr, *detail ? ": " : "", detail);
}

void *THAlloc(ptrdiff_t size)
{
    return THRealloc(NULL, size);
}

void *THRealloc(void *ptr, ptrdiff_t size)
{
    return th_raise_if(th_realloc(&ptr, size)) ? NULL : ptr;
}

void(THFree)(void *ptr)
{
    th_free(ptr);
}

void THSetGCHandler(void (*handler)(void *data), void *data)
{
    th_set_gc_handler(handler, data);
}

void THHeapUpdate(ptrdiff_t size)
{
    th_heap_update(size);
}

void THSetNumThreads(int num_threads)
{
    th_set_local_thread_count(num_threads);
    th_set_openmp_thread_count(th_thread_count());
}

int THGetNumThreads(void)
{
    return th_thread_count();
}

int THGetNumCores(void)
{
    return th_core_count();
}

void THInferNumThreads(void)
{
    th_thread_count();
}

double THLog1p(const double x)
{
    return log1p(x);
}

THHalf TH_float2half(float value)
{
    return (THHalf){th_float_to_half(value)};
}

float TH_half2float(THHalf value)
{
    return th_half_to_float(value.x);
}

void TH_float2halfbits(float *src, unsigned short *dst)
{
    *dst = th_float_to_half(*src);
}

void TH_halfbits2float(unsigned short *src, float *dst)
{
    *dst = th_half_to_float(*src);
}
