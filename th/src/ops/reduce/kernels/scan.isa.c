#include "ops/reduce/kernels/scan.h"

#include "core/element.h"

/* With few columns, each carry would wait on its own store, so it goes down a batch of rows. */
enum { FEW_COLUMNS = 8, BATCH = 32, INTERLEAVED = 2 };

TH_INLINE int64_t step_integer(bool product, char *dst, const char *src, uint64_t carry)
{
    uint64_t x = th_load_bits(8, src);
    th_store_bits(8, dst, product ? carry * x : carry + x);
    return product ? carry * x : carry + x;
}

TH_INLINE double step_floating(bool product, th_dtype dtype, char *dst, const char *src,
                               double carry)
{
    double x = th_load_double(dtype, src);
    carry = product ? carry * x : carry + x;
    th_convert_element(dtype, dst, TH_Double, &carry);
    return carry;
}

TH_INLINE void step_complex(bool product, th_dtype dtype, char *dst, const char *src,
                            th_carry *carry)
{
    th_dtype part = th_to_real(dtype);
    double a = carry[0].floating, b = carry[1].floating;
    double c = th_load_double(part, src), d = th_load_double(part, src + th_item_size(part));
    /* Compilers would fuse a subtraction with its product, so the sign is flipped as a bit. */
    th_carry minus_d = {.floating = d};
    minus_d.integer ^= INT64_MIN;
    carry[0].floating = product ? a * c + b * minus_d.floating : a + c;
    carry[1].floating = product ? a * d + b * c : b + d;
    th_convert_element(part, dst, TH_Double, &carry[0]);
    th_convert_element(part, dst + th_item_size(part), TH_Double, &carry[1]);
}

/* Converts both parts at once. */
TH_INLINE void sum_complex_floats(char *dst, long dst_step, const char *src, long step, long count,
                                  th_carry *pair)
{
    double __attribute__((vector_size(16))) sum = {pair[0].floating, pair[1].floating};
    float __attribute__((vector_size(8))) parts;
#pragma GCC unroll 2
    for (long i = 0; i < count; i++) {
        memcpy(&parts, src + i * step, sizeof parts);
        sum += (__typeof__(sum)){parts[0], parts[1]};
        parts = (__typeof__(parts)){sum[0], sum[1]};
        memcpy(dst + i * dst_step, &parts, sizeof parts);
    }
    memcpy(pair, &sum, sizeof sum);
}

TH_INLINE void scan_complex_slice(bool product, th_dtype dtype, char *dst, long dst_step,
                                  const char *src, long step, long count, th_carry *pair)
{
    if (!product && dtype == TH_ComplexFloat) {
        sum_complex_floats(dst, dst_step, src, step, count, pair);
        return;
    }
    th_carry carry[] = {pair[0], pair[1]};
#pragma GCC unroll 2
    for (long i = 0; i < count; i++)
        step_complex(product, dtype, dst + i * dst_step, src + i * step, carry);
    pair[0] = carry[0], pair[1] = carry[1];
}

TH_INLINE void scan_complex(bool product, th_dtype dtype, char *dst, long dst_pitch, th_block block,
                            th_carry *carries)
{
    long size = th_item_size(dtype);
    if (!block.across)
        for (long row = 0; row < block.rows; row++)
            scan_complex_slice(product, dtype, dst + row * dst_pitch, size,
                               block.data + row * block.pitch, size, block.columns,
                               carries + 2 * row);
    else if (block.columns < FEW_COLUMNS)
        for (long row = 0; row < block.rows; row += BATCH)
            for (long i = 0; i < block.columns; i++)
                scan_complex_slice(product, dtype, dst + row * dst_pitch + i * size, dst_pitch,
                                   block.data + row * block.pitch + i * size, block.pitch,
                                   th_min(BATCH, block.rows - row), carries + 2 * i);
    else if (product)
        for (long row = 0; row < block.rows; row++, dst += dst_pitch, block.data += block.pitch) {
            TH_IVDEP
            for (long i = 0; i < block.columns; i++)
                step_complex(product, dtype, dst + i * size, block.data + i * size,
                             carries + 2 * i);
        }
    else {
        th_block parts = block;
        parts.columns *= 2;
        TH_OWN(th_scan_block)(false, th_to_real(dtype), dst, dst_pitch, &parts, carries);
    }
}

TH_INLINE void scan_slice(bool product, th_dtype dtype, char *dst, long dst_step, const char *src,
                          long step, long count, th_carry *carry)
{
    int64_t integer = carry->integer;
    double floating = carry->floating;
#pragma GCC unroll 4
    for (long i = 0; i < count; i++)
        if (dtype == TH_Long)
            integer = step_integer(product, dst + i * dst_step, src + i * step, integer);
        else
            floating = step_floating(product, dtype, dst + i * dst_step, src + i * step, floating);
    if (dtype == TH_Long)
        carry->integer = integer;
    else
        carry->floating = floating;
}

/* Each step depends on the one before, so rows are interleaved to hide the latency. */
TH_INLINE void scan_interleaved(bool product, th_dtype dtype, char *dst, long dst_pitch,
                                const char *src, long pitch, long count, th_carry *carries)
{
    long size = th_item_size(dtype);
    double floating[INTERLEAVED];
    for (int row = 0; row < INTERLEAVED; row++)
        floating[row] = carries[row].floating;
    for (long i = 0; i < count; i++)
#pragma GCC unroll 4
        for (int row = 0; row < INTERLEAVED; row++)
            floating[row] = step_floating(product, dtype, dst + row * dst_pitch + i * size,
                                          src + row * pitch + i * size, floating[row]);
    for (int row = 0; row < INTERLEAVED; row++)
        carries[row].floating = floating[row];
}

TH_INLINE void scan_along(bool product, th_dtype dtype, char *dst, long dst_pitch, th_block block,
                          th_carry *carries)
{
    long size = th_item_size(dtype), row = 0;
    for (; dtype != TH_Long && row + INTERLEAVED <= block.rows; row += INTERLEAVED)
        scan_interleaved(product, dtype, dst + row * dst_pitch, dst_pitch,
                         block.data + row * block.pitch, block.pitch, block.columns, &carries[row]);
    for (; row < block.rows; row++)
        scan_slice(product, dtype, dst + row * dst_pitch, size, block.data + row * block.pitch,
                   size, block.columns, &carries[row]);
}

TH_INLINE void scan_row(bool product, th_dtype dtype, char *dst, const char *src, long count,
                        th_carry *carries)
{
    long size = th_item_size(dtype);
    TH_IVDEP
    for (long i = 0; i < count; i++)
        if (dtype == TH_Long)
            carries[i].integer =
                step_integer(product, dst + i * size, src + i * size, carries[i].integer);
        else
            carries[i].floating =
                step_floating(product, dtype, dst + i * size, src + i * size, carries[i].floating);
}

TH_INLINE void scan(bool product, th_dtype dtype, char *dst, long dst_pitch, th_block block,
                    th_carry *carries)
{
    long size = th_item_size(dtype);
    if (!block.across)
        scan_along(product, dtype, dst, dst_pitch, block, carries);
    else if (block.columns >= FEW_COLUMNS)
        for (long row = 0; row < block.rows; row++)
            scan_row(product, dtype, dst + row * dst_pitch, block.data + row * block.pitch,
                     block.columns, carries);
    else
        for (long row = 0; row < block.rows; row += BATCH)
            for (long i = 0; i < block.columns; i++)
                scan_slice(product, dtype, dst + row * dst_pitch + i * size, dst_pitch,
                           block.data + row * block.pitch + i * size, block.pitch,
                           th_min(BATCH, block.rows - row), &carries[i]);
}

TH_INLINE void scan_type(bool product, th_dtype dtype, char *dst, long dst_pitch,
                         const th_block *block, th_carry *carries)
{
    if (dtype == TH_Long)
        scan(product, TH_Long, dst, dst_pitch, *block, carries);
    else if (dtype == TH_Float)
        scan(product, TH_Float, dst, dst_pitch, *block, carries);
    else if (dtype == TH_Double)
        scan(product, TH_Double, dst, dst_pitch, *block, carries);
    else if (dtype == TH_ComplexFloat)
        scan_complex(product, TH_ComplexFloat, dst, dst_pitch, *block, carries);
    else
        scan_complex(product, TH_ComplexDouble, dst, dst_pitch, *block, carries);
}

void TH_OWN(th_scan_block)(bool product, th_dtype dtype, char *dst, long dst_pitch,
                           const th_block *block, th_carry *carries)
{
    if (product)
        scan_type(true, dtype, dst, dst_pitch, block, carries);
    else
        scan_type(false, dtype, dst, dst_pitch, block, carries);
}
