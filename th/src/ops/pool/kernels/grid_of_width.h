/* The part of grid.isa.c that is compiled for floats and for doubles. Each loop goes over a whole
 * number of vectors of points, and has no branches. */

#define REALS VECTOR_OF(real)

/* One tap of each point, along one axis or in the whole image. */
typedef struct {
    int32_t offsets[TH_GRID_POINTS]; /* or OUTSIDE */
    real weights[TH_GRID_POINTS];
} F(tap);

/* Brings positions inside an axis of `size`, and multiplies `slopes` by the derivative of that. */
static void F(pad)(real *restrict positions, real *restrict slopes, long count, long size,
                   const th_sampling *how)
{
    real last = size - 1, low = how->align_corners ? 0 : -0.5, period = 2 * (last - 2 * low);
    if (how->padding == TH_GRID_REFLECTION)
        for (long i = 0; i < count; i++) {
            real from_low = positions[i] - low, distance = ABS(from_low);
            real there = distance - F(floor)(distance / period) * period, back = period - there;
            positions[i] = (there > back ? back : there) + low;
            slopes[i] = (from_low < 0) != (there > back) ? -slopes[i] : slopes[i];
        }
    if (how->padding != TH_GRID_ZEROS)
        for (long i = 0; i < count; i++) {
            real position = positions[i] > 0 ? positions[i] : 0; /* NaN too */
            slopes[i] = ((position > 0) & (position < last)) ? slopes[i] : 0;
            positions[i] = position < last ? position : last;
        }
}

static void F(axis_taps)(F(tap) *restrict taps, const th_grid_block *block, int axis, long count,
                         int32_t stride)
{
    const th_sampling *how = block->sampling;
    long size = block->sizes[axis];
    real positions[TH_GRID_POINTS], fractions[TH_GRID_POINTS], slopes[TH_GRID_POINTS];
    const real *grid = (const real *)block->grid + axis;
    if (block->dims == 2) /* a constant stride is vectorized */
        for (long i = 0; i < block->points; i++)
            positions[i] = grid[2 * i];
    else
        for (long i = 0; i < block->points; i++)
            positions[i] = grid[3 * i];
    for (long i = block->points; i < count; i++)
        positions[i] = 0;
    real scale = (size - how->align_corners) / R(2), shift = how->align_corners ? 0 : 0.5;
    for (long i = 0; i < count; i++) {
        positions[i] = (double)(positions[i] + 1) * scale - shift;
        slopes[i] = scale;
    }
    /* A cubic pads each of its taps, and the others pad the point. */
    if (how->mode != TH_GRID_CUBIC)
        F(pad)(positions, slopes, count, size, how);
    bool nearest = how->mode == TH_GRID_NEAREST;
    /* As in PyTorch, a point that is not finite gives NaN only where an image is interpolated. */
    bool spreads_nan = block->dims == 2 && !nearest;
    for (long i = 0; i < count; i++) {
        real whole = nearest ? F(nearbyint)(positions[i]) : F(floor)(positions[i]);
        real fraction = positions[i] - whole;
        fractions[i] = (spreads_nan | (fraction == fraction)) ? fraction : 0;
        positions[i] = whole;
    }
    for (int t = 0; t < tap_counts[how->mode]; t++) {
        double terms[4];
        differentiated(terms, tap_polynomials[how->mode][t], how->orders[axis]);
        real a = terms[0], b = terms[1], c = terms[2], d = terms[3];
        real at[TH_GRID_POINTS], from = how->mode == TH_GRID_CUBIC ? t - 1 : t;
        for (long i = 0; i < count; i++) {
            taps[t].weights[i] = ((d * fractions[i] + c) * fractions[i] + b) * fractions[i] + a;
            at[i] = positions[i] + from;
        }
        for (int order = 0; order < th_min(how->orders[axis], 3); order++)
            for (long i = 0; i < count; i++)
                taps[t].weights[i] *= slopes[i];
        if (how->mode == TH_GRID_CUBIC)
            F(pad)(at, (real[TH_GRID_POINTS]){0}, count, size, how);
        for (long i = 0; i < count; i++) {
            int32_t index = ((at[i] >= 0) & (at[i] < R(0x1p31))) ? at[i] : OUTSIDE;
            taps[t].offsets[i] = (uint32_t)index < (uint32_t)size ? index * stride : OUTSIDE;
        }
    }
}

/* Finds every combination of the axes' taps, and returns their number. */
static int F(find_corners)(F(tap) * corners, const th_grid_block *block, long count)
{
    int taps = tap_counts[block->sampling->mode], found = taps;
    long stride = 1;
    F(axis_taps)(corners, block, 0, count, stride);
    for (int axis = 1; axis < block->dims; axis++, found *= taps) {
        F(tap) along[MAX_TAPS];
        F(axis_taps)(along, block, axis, count, stride *= block->sizes[axis - 1]);
        for (int t = taps - 1; t >= 0; t--)
            for (int k = 0; k < found; k++) {
                F(tap) *corner = &corners[t * found + k];
                TH_IVDEP
                for (long i = 0; i < count; i++) {
                    int32_t a = corners[k].offsets[i], b = along[t].offsets[i];
                    corner->offsets[i] = (a | b) < 0 ? OUTSIDE : a + b;
                    corner->weights[i] = corners[k].weights[i] * along[t].weights[i];
                }
            }
    }
    return found;
}

TH_INLINE REALS F(weighted)(const real *plane, const F(tap) * corner, long first)
{
    REALS values = {0};
#if defined(__AVX2__) && TH_REAL_BITS == 32
    vector offsets = load(corner->offsets + first);
    values = _mm256_mask_i32gather_ps((__m256){0}, plane, (native)offsets, (__m256)~offsets, 4);
#else
    for (long i = 0; i < lane_count(sizeof(real)); i++)
        values[i] = corner->offsets[first + i] == OUTSIDE ? 0 : plane[corner->offsets[first + i]];
#endif
    return values * (REALS)load(corner->weights + first);
}

TH_INLINE void F(sample_plane)(real *samples, const real *plane, const F(tap) * corners, int count,
                               long points)
{
    for (long i = 0; i < points; i += lane_count(sizeof(real))) {
        REALS sum = F(weighted)(plane, corners, i);
        for (int k = 1; k < count; k++)
            sum += F(weighted)(plane, corners + k, i);
        store_part((char *)(samples + i), (vector)sum, part_of((points - i) * sizeof(real)));
    }
}

static void F(sample_block)(const th_grid_block *block)
{
    enum { LANES = VECTOR_BYTES / sizeof(real) };
    _Alignas(TH_CACHE_LINE) F(tap) corners[MAX_CORNERS];
    long points = block->points;
    int count = F(find_corners)(corners, block, th_ceil_div(points, LANES) * LANES);
    for (long channel = 0; channel < block->channels; channel++) {
        real *plane = (real *)block->image + channel * block->image_pitch;
        real *samples = (real *)block->samples + channel * block->samples_pitch;
        if (block->transposed) {
            for (int k = 0; k < count; k++)
                for (long i = 0; i < points; i++)
                    if (corners[k].offsets[i] != OUTSIDE)
                        plane[corners[k].offsets[i]] += corners[k].weights[i] * samples[i];
            continue;
        }
        if (count == 1)
            F(sample_plane)(samples, plane, corners, 1, points);
        else if (count == 4)
            F(sample_plane)(samples, plane, corners, 4, points);
        else
            F(sample_plane)(samples, plane, corners, count, points);
    }
}

#undef REALS
