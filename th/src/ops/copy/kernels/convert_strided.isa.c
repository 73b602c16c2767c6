#include "core/element.h"
#include "ops/copy/kernels/convert.h"

#ifdef __F16C__
#include <immintrin.h>
#endif

TH_INLINE void convert_one(th_dtype to, char *dst, th_dtype from, const char *src)
{
#ifdef __F16C__
    if (from == TH_Half && to != TH_Half) {
        float value = _cvtsh_ss(th_load_bits(2, src));
        th_convert_element(to, dst, TH_Float, &value);
        return;
    }
    if (to == TH_Half && from != TH_Half) {
        float value = th_load_float(th_to_real(from), src);
        th_store_bits(2, dst, _cvtss_sh(value, _MM_FROUND_TO_NEAREST_INT));
        return;
    }
#endif
    th_convert_element(to, dst, from, src);
}

typedef struct {
    char *dst;
    long dst_step;
    const char *src;
    long src_step;
    long count;
} span;

TH_INLINE void convert_span(th_dtype to, th_dtype from, span span)
{
    for (long i = 0; i < span.count; i++)
        convert_one(to, span.dst + i * span.dst_step, from, span.src + i * span.src_step);
}

#define FROM_CASE(Name, ...)                                                                       \
    case TH_##Name: convert_span(to, TH_##Name, span); break;

TH_INLINE void convert_span_to(th_dtype to, th_dtype from, span span)
{
    TH_SWITCH_DTYPE(from, FROM_CASE);
}

#define TO_CASE(Name, ...)                                                                         \
    case TH_##Name:                                                                                \
        convert_span_to(TH_##Name, from, (span){dst, dst_step, src, src_step, count});             \
        break;

void TH_OWN(th_convert_strided)(th_dtype to, char *dst, long dst_step, th_dtype from,
                                const char *src, long src_step, long count)
{
    TH_SWITCH_DTYPE(to, TO_CASE);
}
