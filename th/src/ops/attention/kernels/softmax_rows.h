/* The body of softmax.wide.isa.c, for one width of `real`. */

#define reals F(lanes_of_real)
#define SIZE (long)sizeof(real)
#define LANES lane_count(SIZE)
#define SPLAT(x) ((x) - (reals){0})
#define SELECT_REALS(mask, yes, no)                                                                \
    (reals) select_lanes((vector)(mask), (vector)(yes), (vector)(no))
typedef VECTOR_OF(real) reals;

/* The lanes past `count` are 0. */
TH_INLINE reals F(read)(const char *row, long j, long count)
{
    return (reals)read_lanes(SIZE, row + j * SIZE, count);
}

TH_INLINE void F(write)(char *row, long j, long count, reals x)
{
    write_lanes(SIZE, row + j * SIZE, (floats)x, count);
}

/* If either is NaN, it gives `top`. */
TH_INLINE reals F(larger)(reals x, reals top)
{
#if defined(__AVX512F__) && TH_REAL_BITS == 32
    return _mm512_max_ps(x, top);
#elif defined(__AVX2__) && TH_REAL_BITS == 32
    return _mm256_max_ps(x, top);
#else
    return SELECT_REALS(x > top, x, top);
#endif
}

TH_INLINE real F(largest_lane)(reals x)
{
    TH_UNROLLED
    for (long half = VECTOR_BYTES / 2; half >= SIZE; half /= 2)
        x = F(larger)((reals)shift_down((vector)x, half), x);
    return x[0];
}

TH_INLINE real F(sum_of_lanes)(reals x)
{
    return ((reals)fold_lanes(SIZE, (floats)x))[0];
}

TH_INLINE reals F(fused)(reals a, reals b, reals c)
{
    return (reals)multiply_add(SIZE, (floats)a, (floats)b, (floats)c);
}

/* th_fast_exp on a vector that is not positive. It gives 0 before it would give a subnormal, which
 * would slow the next product and change no sum. */
TH_INLINE reals F(exponentials)(reals x)
{
    const reals least = SPLAT(BY_WIDTH(-87, -708)), one = SPLAT(R(1));
    reals clamped = F(larger)(least, x);
    reals rounded = F(fused)(clamped, SPLAT(R(M_LOG2E)), SPLAT(ROUNDER)),
          minus_n = ROUNDER - rounded;
    /* The first part of ln 2 is short, so that its product is exact even if it is not fused. */
    reals r = F(fused)(minus_n, SPLAT(BY_WIDTH(0x1.63p-1, 0x1.62e42feep-1)), clamped);
    r = F(fused)(minus_n, SPLAT(BY_WIDTH(-2.12194440e-4, 1.9082149292705877e-10)), r);
    const int last = sizeof F(th_exp_terms) / SIZE - 1;
    reals sum = SPLAT(F(th_exp_terms)[last]);
    TH_UNROLLED
    for (int i = last - 1; i >= 0; i--)
        sum = F(fused)(sum, r, SPLAT(F(th_exp_terms)[i]));
    sum = F(fused)(F(fused)(sum, r, one), r, one);
    reals power = (reals)(((VECTOR_OF(word))rounded + BIAS) << FRACTION_BITS);
    return SELECT_REALS(x < least, (reals){0}, sum * power);
}

/* The scaled and masked scores of query `i`. Those past `count` are -inf. */
TH_INLINE reals F(masked_scores)(const th_score_block *block, long i, long j, long count)
{
    const reals hidden = SPLAT(R(-INFINITY));
    reals x = F(read)(row_of(block->scores, i), j, count) * R(block->scale);
    if (block->has_boolean_mask)
        x += SELECT_REALS(load_bools(SIZE, row_of(block->mask, i) + j, count), (reals){0}, hidden);
    else if (block->mask.data)
        x += F(read)(row_of(block->mask, i), j, count);
    return count == LANES ? x : SELECT_REALS(prefix_mask(count * SIZE), x, hidden);
}

TH_INLINE reals F(dropped)(const th_score_block *block, long i, long j, long count, reals x)
{
    if (!block->kept.data)
        return x;
    vector kept = load_bools(SIZE, row_of(block->kept, i) + j, count);
    return x * SELECT_REALS(kept, SPLAT(R(block->kept_scale)), (reals){0});
}

TH_INLINE long F(visible_keys)(const th_score_block *block, long i)
{
    return th_max(0, th_min(block->keys, i + block->diagonal + 1));
}

/* Zeroes the vectors that lie wholly past the visible keys. */
TH_INLINE void F(clear_hidden)(const th_score_block *block, char *row, long visible)
{
    for (long j = (visible + LANES - 1) & -LANES; j < block->keys; j += LANES) {
        F(write)(row, j, LANES, (reals){0});
        __asm__("" : "+r"(j)); /* too few to be worth a call to memset */
    }
}

/* Where every key so far is masked, these make the weights 0 rather than NaN. */
TH_INLINE real F(shift_for)(real top)
{
    return top == -INFINITY ? 0 : top;
}

TH_INLINE real F(reciprocal)(real total)
{
    return total == 0 ? 0 : 1 / total;
}

/* The weights always sum to at most 1, so the output cannot overflow on the way. Each pass takes
 * all the rows, so that the latencies of short ones overlap. */
static void F(step)(const th_score_block block)
{
    real tops[block.queries], earlier[block.queries];
    reals sums[block.queries];
    for (long i = 0; i < block.queries; i++) {
        const real *statistics = (const real *)row_of(block.statistics, i);
        reals top = SPLAT(block.has_earlier_keys ? statistics[0] : R(-INFINITY));
        FOR_VECTORS(F(visible_keys)(&block, i), {
            reals x = F(masked_scores)(&block, i, j, count);
            F(write)(row_of(block.scores, i), j, LANES, x);
            top = F(larger)(x, top);
        });
        tops[i] = F(largest_lane)(top);
    }
    for (long i = 0; i < block.queries; i++) {
        char *row = row_of(block.scores, i);
        real shift = F(shift_for)(tops[i]);
        reals sum = {0};
        for (long j = 0, visible = F(visible_keys)(&block, i); j < visible; j += LANES) {
            reals x = F(exponentials)(F(read)(row, j, LANES) - shift);
            F(write)(row, j, LANES, x);
            sum += x;
        }
        sums[i] = sum;
    }
    for (long i = 0; i < block.queries; i++) {
        real *statistics = (real *)row_of(block.statistics, i), shift = F(shift_for)(tops[i]);
        earlier[i] = 0;
        if (block.has_earlier_keys)
            earlier[i] = statistics[1] * F(exponentials)(SPLAT(statistics[0] - shift))[0];
        statistics[0] = tops[i];
        statistics[1] = earlier[i] + F(sum_of_lanes)(sums[i]);
    }
    for (long i = 0; i < block.queries; i++) {
        real factor = F(reciprocal)(((const real *)row_of(block.statistics, i))[1]);
        char *row = row_of(block.scores, i), *output = row_of(block.output, i);
        long visible = F(visible_keys)(&block, i);
        FOR_VECTORS(visible,
                    F(write)(row, j, LANES,
                             F(dropped)(&block, i, j, count, F(read)(row, j, LANES) * factor)));
        F(clear_hidden)(&block, row, visible);
        real share = earlier[i] * factor;
        if (block.has_earlier_keys)
            FOR_VECTORS(block.value_width,
                        F(write)(output, j, count, F(read)(output, j, count) * share));
    }
}

static void F(step_backward)(const th_score_block block)
{
    /* The mean of a row's slopes, under its weights, is the output's product with its gradient. */
    real means[block.queries];
    for (long i = 0; i < block.queries; i++) {
        const char *output = row_of(block.output, i), *gradient = row_of(block.output_gradient, i);
        reals sums = {0};
        FOR_VECTORS(block.value_width,
                    sums = F(fused)(F(read)(output, j, count), F(read)(gradient, j, count), sums));
        means[i] = F(sum_of_lanes)(sums);
    }
    for (long i = 0; i < block.queries; i++) {
        const real *statistics = (const real *)row_of(block.statistics, i);
        real shift = F(shift_for)(statistics[0]), factor = F(reciprocal)(statistics[1]);
        char *scores = row_of(block.scores, i), *slopes = row_of(block.slopes, i);
        long visible = F(visible_keys)(&block, i);
        FOR_VECTORS(visible, {
            reals weights = F(exponentials)(F(masked_scores)(&block, i, j, count) - shift) * factor;
            reals slope = F(dropped)(&block, i, j, count, F(read)(slopes, j, count)) - means[i];
            F(write)(slopes, j, LANES, weights * slope * R(block.scale));
            F(write)(scores, j, LANES, F(dropped)(&block, i, j, count, weights));
        });
        F(clear_hidden)(&block, scores, visible);
        F(clear_hidden)(&block, slopes, visible);
    }
}

#undef reals
#undef SIZE
#undef LANES
#undef SPLAT
#undef SELECT_REALS
