#include "ops/reduce/kernels/scan.h"

#include "core/element.h"

/* The carries of a few columns would wait on memory, so each is taken down a batch of rows. */
enum { FEW_COLUMNS = 8, BATCH = 32, ABREAST = 2 };

TH_INLINE int64_t step_whole(bool product, char *dst, const char *src, uint64_t carry)
{
    uint64_t x = th_load_bits(8, src);
    th_store_bits(8, dst, product ? carry * x : carry + x);
    return product ? carry * x : carry + x;
}

TH_INLINE double step_real(bool product, th_dtype dtype, char *dst, const char *src, double carry)
{
    double x = th_load_double(dtype, src);
    carry = product ? carry * x : carry + x;
    th_convert_element(dtype, dst, TH_Double, &carry);
    return carry;
}

TH_INLINE void scan_line(bool product, th_dtype dtype, char *dst, long dst_step, const char *src,
                         long step, long count, th_element *carry)
{
    int64_t whole = carry->integer;
    double real = carry->floating;
#pragma GCC unroll 4
    for (long i = 0; i < count; i++)
        if (dtype == TH_Long)
            whole = step_whole(product, dst + i * dst_step, src + i * step, whole);
        else
            real = step_real(product, dtype, dst + i * dst_step, src + i * step, real);
    if (dtype == TH_Long)
        carry->integer = whole;
    else
        carry->floating = real;
}

/* Each step waits for the one before, so a few rows go side by side. */
TH_INLINE void scan_abreast(bool product, th_dtype dtype, char *dst, long dst_pitch,
                            const char *src, long pitch, long count, th_element *carries)
{
    long size = th_item_size(dtype);
    double real[ABREAST];
    for (int row = 0; row < ABREAST; row++)
        real[row] = carries[row].floating;
    for (long i = 0; i < count; i++)
#pragma GCC unroll 4
        for (int row = 0; row < ABREAST; row++)
            real[row] = step_real(product, dtype, dst + row * dst_pitch + i * size,
                                  src + row * pitch + i * size, real[row]);
    for (int row = 0; row < ABREAST; row++)
        carries[row].floating = real[row];
}

TH_INLINE void scan_along(bool product, th_dtype dtype, char *dst, long dst_pitch, th_block block,
                          th_element *carries)
{
    long size = th_item_size(dtype), row = 0;
    for (; dtype != TH_Long && row + ABREAST <= block.rows; row += ABREAST)
        scan_abreast(product, dtype, dst + row * dst_pitch, dst_pitch,
                     block.data + row * block.pitch, block.pitch, block.columns, &carries[row]);
    for (; row < block.rows; row++)
        scan_line(product, dtype, dst + row * dst_pitch, size, block.data + row * block.pitch, size,
                  block.columns, &carries[row]);
}

TH_INLINE void scan_row(bool product, th_dtype dtype, char *dst, const char *src, long count,
                        th_element *carries)
{
    long size = th_item_size(dtype);
    TH_INDEPENDENT
    for (long i = 0; i < count; i++)
        if (dtype == TH_Long)
            carries[i].integer =
                step_whole(product, dst + i * size, src + i * size, carries[i].integer);
        else
            carries[i].floating =
                step_real(product, dtype, dst + i * size, src + i * size, carries[i].floating);
}

TH_INLINE void scan(bool product, th_dtype dtype, char *dst, long dst_pitch, th_block block,
                    th_element *carries)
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
                scan_line(product, dtype, dst + row * dst_pitch + i * size, dst_pitch,
                          block.data + row * block.pitch + i * size, block.pitch,
                          th_min(BATCH, block.rows - row), &carries[i]);
}

TH_INLINE void scan_type(bool product, th_dtype dtype, char *dst, long dst_pitch,
                         const th_block *block, th_element *carries)
{
    if (dtype == TH_Long)
        scan(product, TH_Long, dst, dst_pitch, *block, carries);
    else if (dtype == TH_Float)
        scan(product, TH_Float, dst, dst_pitch, *block, carries);
    else
        scan(product, TH_Double, dst, dst_pitch, *block, carries);
}

void TH_OWN(th_scan_block)(bool product, th_dtype dtype, char *dst, long dst_pitch,
                           const th_block *block, th_element *carries)
{
    if (product)
        scan_type(true, dtype, dst, dst_pitch, block, carries);
    else
        scan_type(false, dtype, dst, dst_pitch, block, carries);
}
