#include "layouts.h"

enum { UNTOUCHED = 0xA5 };

layout vector(element_type type, long size, long stride)
{
    return (layout){type, .size = {size}, .stride = {stride}};
}

layout matrix(element_type type, long rows, long columns)
{
    return (layout){type, .size = {rows, columns}, .stride = {columns, 1}};
}

layout transposed(element_type type, long rows, long columns)
{
    return (layout){type, .size = {rows, columns}, .stride = {1, rows}};
}

layout at_offset(layout base, long offset)
{
    base.offset = offset;
    return base;
}

/* A layout with the structs that describe it to TH, and a row-major walk over its elements. */
typedef struct {
    layout layout;
    THByteStorage storage;
    THByteTensor tensor;
    long item_size, count, bytes;
    long location, index[MAX_LAYOUT_RANK];
} side;

static void measure(side *s, layout layout)
{
    *s =
        (side){layout, .item_size = item_sizes[layout.type], .count = 1, .location = layout.offset};
    s->storage.size = layout.offset + 1;
    int rank = 0;
    for (; rank < MAX_LAYOUT_RANK && layout.size[rank]; rank++) {
        s->count *= layout.size[rank];
        s->storage.size += (layout.size[rank] - 1) * layout.stride[rank];
    }
    s->bytes = layout.skew + s->storage.size * s->item_size;
    s->tensor = (THByteTensor){s->layout.size, s->layout.stride, rank, &s->storage,
                               .storageOffset = layout.offset};
}

static void place(side *s, unsigned char *buffer)
{
    CHECK(buffer);
    s->storage.data = buffer + s->layout.skew;
}

/* The loops below touch tens of millions of elements, and are not what is being tested. */
#define UNSANITIZED __attribute__((no_sanitize("address", "undefined", "thread")))

UNSANITIZED static inline void advance(side *s)
{
    for (int d = s->tensor.nDimension - 1; d >= 0; d--) {
        s->location += s->layout.stride[d];
        if (++s->index[d] < s->layout.size[d])
            return;
        s->location -= s->layout.size[d] * s->layout.stride[d];
        s->index[d] = 0;
    }
}

typedef union __attribute__((packed)) {
    uint8_t one;
    uint16_t two;
    uint32_t four;
    uint64_t eight;
} any_width;

UNSANITIZED static inline uint64_t load(const side *s, long location)
{
    const any_width *at = (any_width *)(s->storage.data + location * s->item_size);
    return s->item_size == 1   ? at->one
           : s->item_size == 2 ? at->two
           : s->item_size == 4 ? at->four
                               : at->eight;
}

UNSANITIZED static inline void store(side *s, long location, uint64_t bits)
{
    any_width *at = (any_width *)(s->storage.data + location * s->item_size);
    switch (s->item_size) {
    case 1: at->one = bits; break;
    case 2: at->two = bits; break;
    case 4: at->four = bits; break;
    default: at->eight = bits;
    }
}

/* The first locations take each sample in turn. After that no period hides a misplaced element. */
UNSANITIZED static inline long sample_at(uint64_t location)
{
    return (location + ((location / SAMPLES) * (location / SAMPLES) * 0x9E3779B97F4A7C15 >> 56)) %
           SAMPLES;
}

UNSANITIZED static void fill_with_samples(side *s)
{
    const uint64_t *samples = samples_of(s->layout.type);
    for (long location = 0; location < s->storage.size; location++)
        store(s, location, samples[sample_at(location)]);
}

static void print_side(const char *role, const side *s)
{
    fprintf(stderr, "%s: %s %s, strides %s, offset %ld, skew %ld\n", role,
            type_names[s->layout.type], _THSizeDesc(s->layout.size, s->tensor.nDimension).str,
            _THSizeDesc(s->layout.stride, s->tensor.nDimension).str, s->layout.offset,
            s->layout.skew);
}

static void check_element(const side *dst, const side *src, uint64_t want)
{
    uint64_t got = load(dst, dst->location);
    element_type type = dst->layout.type;
    if (got == want || (type != src->layout.type && same_element(type, got, want)))
        return;
    print_side("to", dst);
    print_side("from", src);
    fail(HERE, "location %ld holds %#lx, not %#lx from location %ld", dst->location, got, want,
         src->location);
}

static void check_rest(bool is_unchanged, const side *dst, const side *src)
{
    if (is_unchanged)
        return;
    print_side("to", dst);
    print_side("from", src);
    fail(HERE, "memory outside the destination changed");
}

UNSANITIZED static void check_and_erase(side *dst, side *src, const uint64_t *expected)
{
    for (long i = 0; i < dst->count; i++, advance(dst), advance(src)) {
        uint64_t want = expected[sample_at(src->location)];
        if (load(dst, dst->location) != want)
            check_element(dst, src, want);
        store(dst, dst->location, UNTOUCHED * 0x0101010101010101UL);
    }
}

static void check_apart(layout to, layout from, bool as_storages)
{
    side dst, src;
    measure(&dst, to);
    measure(&src, from);
    unsigned char *written = malloc(dst.bytes), *read = malloc(src.bytes);
    place(&dst, written);
    place(&src, read);
    memset(written, UNTOUCHED, dst.bytes);
    fill_with_samples(&src);

    if (as_storages)
        copy_storage(to.type, &dst.storage, from.type, &src.storage);
    else
        copy_tensor(to.type, &dst.tensor, from.type, &src.tensor);

    uint64_t expected[SAMPLES];
    for (long i = 0; i < THMin(SAMPLES, src.storage.size); i++)
        expected[i] = converted(to.type, from.type, samples_of(from.type)[i]);
    check_and_erase(&dst, &src, expected);
    check_rest(*written == UNTOUCHED && !memcmp(written, written + 1, dst.bytes - 1), &dst, &src);
    free(written);
    free(read);
}

void check_copy(layout dst, layout src)
{
    check_apart(dst, src, false);
}

void check_storage_copy(layout dst, layout src)
{
    check_apart(dst, src, true);
}

void check_overlapping_copy(layout to, layout from)
{
    side dst, src;
    measure(&dst, to);
    measure(&src, from);
    long bytes = THMax(dst.bytes, src.bytes);
    unsigned char *buffer = malloc(bytes), *before = malloc(bytes);
    place(&dst, buffer);
    place(&src, buffer);
    memset(buffer, UNTOUCHED, bytes);
    fill_with_samples(&src);
    memcpy(before, buffer, bytes);

    copy_tensor(to.type, &dst.tensor, from.type, &src.tensor);

    side old_dst = dst;
    place(&old_dst, before);
    place(&src, before);
    for (long i = 0; i < dst.count; i++, advance(&dst), advance(&src)) {
        check_element(&dst, &src, converted(to.type, from.type, load(&src, src.location)));
        store(&dst, dst.location, load(&old_dst, dst.location));
    }
    check_rest(!memcmp(buffer, before, bytes), &dst, &src);
    free(buffer);
    free(before);
}
