/* Moving a block whose size is known only at run time, without deciding how for each block. */
#pragma once

#include "ops/copy/kernels/move.h"

/* One part of up to 8 bytes, or two parts that may overlap. Part 0 stands for any size. */
typedef struct {
    long part;
    bool twice;
} block_kind;

TH_INLINE void move_part(long part, char *dst, const char *src)
{
    /* The compiler would split a plain 32-byte copy in two. */
    typedef TH_UNALIGNED_VECTOR(char, 32) wide;
    if (part < 32)
        memcpy(dst, src, part);
    for (long at = 0; at + 32 <= part; at += 32)
        *(wide *)(dst + at) = *(const wide *)(src + at);
}

TH_INLINE void move_block(block_kind kind, long bytes, char *dst, const char *src)
{
    if (kind.part == 0)
        th_copy_bytes(dst, src, bytes);
    else
        move_part(kind.part, dst, src);
    if (kind.twice)
        move_part(kind.part, dst + bytes - kind.part, src + bytes - kind.part);
}

/* Runs `statement` with the constant KIND that suits `bytes`. */
#define WITH_BLOCK_KIND(bytes, statement)                                                          \
    do {                                                                                           \
        BLOCK_CASE_(bytes == 4, 4, false, statement)                                               \
        BLOCK_CASE_(bytes == 8, 8, false, statement)                                               \
        BLOCK_CASE_(bytes == 1, 1, false, statement)                                               \
        BLOCK_CASE_(bytes == 2, 2, false, statement)                                               \
        BLOCK_CASE_(bytes > 128, 0, false, statement)                                              \
        BLOCK_CASE_(bytes > 64, 64, true, statement)                                               \
        BLOCK_CASE_(bytes > 32, 32, true, statement)                                               \
        BLOCK_CASE_(bytes > 16, 16, true, statement)                                               \
        BLOCK_CASE_(bytes > 8, 8, true, statement)                                                 \
        BLOCK_CASE_(bytes > 4, 4, true, statement)                                                 \
        BLOCK_CASE_(true, 2, true, statement)                                                      \
    } while (0)
#define BLOCK_CASE_(condition, part, twice, statement)                                             \
    if (condition) {                                                                               \
        const block_kind KIND = {part, twice};                                                     \
        statement;                                                                                 \
        break;                                                                                     \
    }
