/* Runs a copy: chooses tiles and kernels for a loop's layout, and deals the tiles to threads. */
#pragma once

#include "core/loop.h"

/* Copies operand 1 to operand 0, which it does not overlap. Reorders the loop's axes. */
void th_strided_copy(th_loop *loop);

/* The same for `rank` axes of any sizes but 0. */
void th_copy_nd(th_dtype to, char *dst, th_dtype from, char *src, const th_axis *axes, int rank);

/* Copies and converts one row on this thread, with the kernel that suits the steps (in bytes). */
void th_copy_1d(th_dtype to, void *dst, long dst_step, th_dtype from, const void *src,
                long src_step, long count);
