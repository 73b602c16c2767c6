/* Copies between all 64 pairs of types, in layouts that fit the cache. */
#include "harness/layouts.h"

TEST(floats_out_of_range_become_the_documented_integers)
{
    THDoubleStorage *src = STORAGE(THDoubleStorage_newWithSize4(300.7, -1.5, NAN, 1e30));
    THByteStorage *bytes = STORAGE(THByteStorage_newWithSize(4));
    THIntStorage *ints = STORAGE(THIntStorage_newWithSize(4));
    THLongStorage *longs = SIZES(0, 0, 0, 0);
    THByteStorage_copyDouble(bytes, src);
    THIntStorage_copyDouble(ints, src);
    THLongStorage_copyDouble(longs, src);
    CHECK(memcmp(bytes->data, (unsigned char[]){44, 255, 0, 0}, 4) == 0);
    CHECK(memcmp(ints->data, (int[]){300, -1, INT_MIN, INT_MIN}, 16) == 0);
    CHECK_LONGS(longs->data, 4, 300, -1, LONG_MIN, LONG_MIN);
}

TEST(every_length_converts_in_vector_body_and_tail)
{
    FOR_EACH_PAIR(to, from)
        for (long length = 1; length < 5000; length += length < 140 ? 1 : length + 1) {
            check_copy(vector(to, length, 1), vector(from, length, 1));
            check_storage_copy(vector(to, length, 1), vector(from, length, 1));
        }
}

TEST(every_sample_converts_alone)
{
    FOR_EACH_PAIR(to, from)
        for (long sample = 0; sample < SAMPLES; sample++)
            check_copy(vector(to, 1, 1), at_offset(vector(from, 1, 1), sample));
}

TEST(vectors_may_start_at_any_element)
{
    FOR_EACH_PAIR(to, from)
        for (long offset = 1; offset <= 65; offset++)
            check_copy(at_offset(vector(to, 700, 1), offset),
                       at_offset(vector(from, 700, 1), offset * 3 % 7));
}

TEST(storages_may_start_at_any_byte)
{
    FOR_EACH_PAIR(to, from)
        for (long skew = 1; skew < 8; skew += 2) {
            layout sources[] = {matrix(from, 35, 37), transposed(from, 35, 37),
                                vector(from, 35 * 37, 2), vector(from, 35 * 37, 0)};
            for (long i = 0; i < COUNT(sources); i++) {
                layout dst = matrix(to, 35, 37);
                dst.skew = skew;
                sources[i].skew = 8 - skew;
                check_copy(dst, sources[i]);
            }
        }
}

TEST(either_side_may_be_strided)
{
    long strides[] = {0, 1, 2, 3, 4, 5, 17}, lengths[] = {2, 8, 33, 64, 2100};
    FOR_EACH_PAIR(to, from)
        for (long s = 0; s < COUNT(strides); s++)
            for (long n = 0; n < COUNT(lengths); n++)
                for (long to_stride = 1; to_stride <= 3; to_stride += 2)
                    check_copy(vector(to, lengths[n], to_stride),
                               vector(from, lengths[n], strides[s]));
}

TEST(transposes_cover_whole_blocks_and_their_edges)
{
    long sides[] = {2, 3, 4, 7, 8, 16, 31, 33, 64, 131};
    FOR_EACH_PAIR(to, from)
        for (long r = 0; r < COUNT(sides); r++)
            for (long c = 0; c < COUNT(sides); c++)
                check_copy(matrix(to, sides[r], sides[c]), transposed(from, sides[r], sides[c]));
}

TEST(transposes_span_several_tiles)
{
    long shapes[][2] = {{300, 259}, {257, 512}, {3, 20001}, {20001, 3}};
    FOR_EACH_PAIR(to, from)
        for (long i = 0; i < COUNT(shapes); i++)
            check_copy(matrix(to, shapes[i][0], shapes[i][1]),
                       transposed(from, shapes[i][0], shapes[i][1]));
}

TEST(shapes_of_equal_count_pair_in_their_own_row_major_order)
{
    FOR_EACH_PAIR(to, from) {
        check_copy(matrix(to, 2, 3), matrix(from, 3, 2));
        check_copy(transposed(to, 4, 6), transposed(from, 2, 12));
        check_copy(transposed(to, 60, 61), transposed(from, 61, 60));
        check_copy(vector(to, 3660, 2), transposed(from, 60, 61));
    }
}

static long below(long bound)
{
    static uint64_t draws;
    return scramble(draws++) % bound;
}

/* The dimensions nest in any order, with gaps. A source may also repeat elements. */
static layout arbitrary_layout(const long *size, int rank, bool may_repeat)
{
    layout made = {below(TYPES), .offset = below(5)};
    long stride = below(4) ? 1 : 2;
    for (int placed = 0, d; placed < rank; placed++) {
        while (made.size[d = below(rank)])
            continue;
        made.size[d] = size[d];
        made.stride[d] = may_repeat && below(6) == 0 ? below(3) : stride;
        stride = stride * size[d] + (below(3) ? 0 : below(4));
    }
    return made;
}

TEST(arbitrary_layouts_match_a_naive_loop_apart_or_overlapping)
{
    for (int round = 0; round < 4000; round++) {
        int rank = 1 + below(MAX_LAYOUT_RANK);
        long size[MAX_LAYOUT_RANK], rotated[MAX_LAYOUT_RANK], turn = below(4) ? 0 : below(rank);
        for (int d = 0; d < rank; d++)
            size[d] = rotated[(d + turn) % rank] = 1 + below(LONGS(300, 70, 18, 8, 5)[rank - 1]);
        layout dst = arbitrary_layout(size, rank, false);
        layout src = arbitrary_layout(rotated, rank, true);
        (round % 4 ? check_copy : check_overlapping_copy)(dst, src);
    }
}

TEST(counts_that_differ_are_an_error_for_every_pair)
{
    /* Doubles leave room for any type. */
    THDoubleTensor *flat = TENSOR(THDoubleTensor_newWithSize1d(3700));
    THDoubleTensor *turned = TENSOR(THDoubleTensor_newWithSize(SIZES(60, 61), SIZES(1, 60)));
    FOR_EACH_PAIR(to, from) {
        RAISES(GENERAL, "3660 elements", copy_tensor(to, flat, from, turned));
        RAISES(2, "3700 elements", copy_storage(to, turned->storage, from, flat->storage));
    }
}

TEST(empty_copies_only_to_empty)
{
    THFloatTensor *empty = TENSOR(THFloatTensor_new()), *one = counting_vector(1);
    THFloatStorage *none = STORAGE(THFloatStorage_new());
    THFloatTensor_copy(empty, empty);
    THFloatStorage_copy(none, none);
    THFloatStorage_rawCopy(none, NULL);
    THFloatStorage_fill(none, 1);
    RAISES(GENERAL, "0 elements", THFloatTensor_copy(empty, one));
    RAISES(GENERAL, "0 elements", THFloatTensor_freeCopyTo(one, empty));
    RAISES(GENERAL, "0 elements", THFloatTensor_copy(one, empty));
}
