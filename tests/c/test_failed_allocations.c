/* Every operation that allocates, with each of its allocations failing in turn. */
#include <unistd.h>

#include "harness/harness.h"

/* A constructor gives NULL exactly when it has raised. `own` takes what it finally makes. */
#define CONSTRUCTS(own, call)                                                                      \
    do {                                                                                           \
        __typeof__(call) made = NULL;                                                              \
        SURVIVES_LACK_OF_MEMORY(made = call; CHECK(!made == trial_has_raised()));                  \
        (void)own(made);                                                                           \
    } while (0)

/* The output starts with too few dimensions and a storage of its own. */
#define SETS_OUT(...)                                                                              \
    do {                                                                                           \
        THFloatTensor *out = counting_vector(1);                                                   \
        SURVIVES_LACK_OF_MEMORY(__VA_ARGS__);                                                      \
        CHECK(out->nDimension > 1);                                                                \
    } while (0)

TEST(plain_blocks_and_generators)
{
    CONSTRUCTS(THFree, THAlloc(10));
    CONSTRUCTS(THFree, THAlloc(10000));
    CONSTRUCTS(THFree, THDefaultAllocator.malloc(NULL, 10));
    void *block = THAlloc(10);
    CONSTRUCTS(THFree, THRealloc(block, 20));
    CONSTRUCTS(THGenerator_free, THGenerator_new());
}

TEST(storages)
{
    CONSTRUCTS(STORAGE, THFloatStorage_new());
    CONSTRUCTS(STORAGE, THFloatStorage_newWithSize(3));
    CONSTRUCTS(STORAGE, THFloatStorage_newWithSize1(1));
    CONSTRUCTS(STORAGE, THFloatStorage_newWithSize2(1, 2));
    CONSTRUCTS(STORAGE, THFloatStorage_newWithSize3(1, 2, 3));
    CONSTRUCTS(STORAGE, THFloatStorage_newWithSize4(1, 2, 3, 4));
    CONSTRUCTS(STORAGE, THFloatStorage_newWithAllocator(3, &THDefaultAllocator, NULL));
    float *data = calloc(3, sizeof *data);
    CONSTRUCTS(STORAGE, THFloatStorage_newWithData(data, 3));

    THFloatStorage *storage = counting_vector(3)->storage;
    SURVIVES_LACK_OF_MEMORY(THFloatStorage_resize(storage, 3000));
    THAllocator plain = {THDefaultAllocator.malloc, NULL, THDefaultAllocator.free};
    storage->allocator = &plain;
    SURVIVES_LACK_OF_MEMORY(THFloatStorage_resize(storage, 6000));
    CHECK(storage->size == 6000 && storage->data[2] == 2);
    storage->allocator = &THDefaultAllocator;
}

TEST(mappings)
{
    int flags = TH_ALLOCATOR_MAPPED_SHARED | TH_ALLOCATOR_MAPPED_EXCLUSIVE;
    CONSTRUCTS(THMapAllocatorContext_free, THMapAllocatorContext_new("file", flags));
    /* EXCLUSIVE would fail if an earlier attempt had left the file behind. */
    CONSTRUCTS(STORAGE, THFloatStorage_newWithMapping("file", 4, flags));
    CONSTRUCTS(STORAGE, THFloatStorage_newWithMapping("file", 0, 0));
    CONSTRUCTS(STORAGE, THFloatStorage_newWithMapping("file", 0, TH_ALLOCATOR_MAPPED_UNLINK));
    CHECK(access("file", F_OK) != 0);
}

TEST(tensor_constructors)
{
    THLongStorage *size = SIZES(2, 3), *stride = SIZES(1, 2);
    THFloatStorage *small = counting_vector(1)->storage;
    CONSTRUCTS(TENSOR, THFloatTensor_new());
    CONSTRUCTS(TENSOR, THFloatTensor_newWithSize(size, stride));
    CONSTRUCTS(TENSOR, THFloatTensor_newWithSize1d(2));
    CONSTRUCTS(TENSOR, THFloatTensor_newWithSize2d(2, 3));
    CONSTRUCTS(TENSOR, THFloatTensor_newWithSize3d(2, 3, 4));
    CONSTRUCTS(TENSOR, THFloatTensor_newWithSize4d(2, 3, 4, 5));
    CONSTRUCTS(TENSOR, THFloatTensor_newWithStorage(small, 1, size, stride));
    CONSTRUCTS(TENSOR, THFloatTensor_newWithStorage1d(small, 10, 2, 1));
    CONSTRUCTS(TENSOR, THFloatTensor_newWithStorage2d(small, 20, 2, -1, 2, -1));
    CONSTRUCTS(TENSOR, THFloatTensor_newWithStorage3d(small, 30, 2, -1, 2, -1, 2, -1));
    CONSTRUCTS(TENSOR, THFloatTensor_newWithStorage4d(small, 40, 2, -1, 2, -1, 2, -1, 2, -1));
}

TEST(constructors_of_views_and_clones)
{
    THFloatTensor *src = counting_matrix(3, 4);
    THFloatTensor *turned = TENSOR(THFloatTensor_newTranspose(src, 0, 1));
    THLongStorage *larger = SIZES(2, 3, 4), *regrouped = SIZES(2, -1);
    CONSTRUCTS(TENSOR, THFloatTensor_newWithTensor(src));
    CONSTRUCTS(TENSOR, THFloatTensor_newNarrow(src, 1, 1, 2));
    CONSTRUCTS(TENSOR, THFloatTensor_newSelect(src, 1, 1));
    CONSTRUCTS(TENSOR, THFloatTensor_newTranspose(src, 0, 1));
    CONSTRUCTS(TENSOR, THFloatTensor_newUnfold(src, 1, 2, 1));
    CONSTRUCTS(TENSOR, THFloatTensor_newExpand(src, larger));
    CONSTRUCTS(TENSOR, THFloatTensor_newView(src, regrouped));
    CONSTRUCTS(TENSOR, THFloatTensor_newClone(src));
    CONSTRUCTS(TENSOR, THFloatTensor_newContiguous(turned));
    CONSTRUCTS(STORAGE, THFloatTensor_newSizeOf(src));
    CONSTRUCTS(STORAGE, THFloatTensor_newStrideOf(src));
}

TEST(resizing_and_setting_storage)
{
    THLongStorage *size = SIZES(2, 3);
    THFloatTensor *model = counting_matrix(3, 4), *fresh = TENSOR(THFloatTensor_new());
    THFloatStorage *small = counting_vector(1)->storage;
    SURVIVES_LACK_OF_MEMORY(THFloatTensor_resize1d(fresh, 5));
    SURVIVES_LACK_OF_MEMORY(THFloatTensor_resize1d(fresh, 50));
    SETS_OUT(THFloatTensor_resize(out, size, NULL));
    SETS_OUT(THFloatTensor_resizeAs(out, model));
    SETS_OUT(THFloatTensor_resizeNd(out, 2, size->data, NULL));
    SETS_OUT(THFloatTensor_resize2d(out, 2, 3));
    SETS_OUT(THFloatTensor_resize3d(out, 2, 3, 4));
    SETS_OUT(THFloatTensor_resize4d(out, 2, 3, 4, 5));
    SETS_OUT(THFloatTensor_resize5d(out, 2, 3, 4, 5, 6));
    SETS_OUT(THFloatTensor_setStorage(out, NULL, 0, size, NULL));
    SETS_OUT(THFloatTensor_setStorageNd(out, small, 0, 2, size->data, NULL));
    SURVIVES_LACK_OF_MEMORY(THFloatTensor_setStorage1d(fresh, small, 10, 2, 1));
    SETS_OUT(THFloatTensor_setStorage2d(out, small, 20, 2, -1, 2, -1));
    SETS_OUT(THFloatTensor_setStorage3d(out, small, 30, 2, -1, 2, -1, 2, -1));
    SETS_OUT(THFloatTensor_setStorage4d(out, small, 40, 2, -1, 2, -1, 2, -1, 2, -1));
}

TEST(views_into_an_existing_tensor)
{
    THFloatTensor *src = TENSOR(THFloatTensor_newWithSize3d(3, 1, 4)), *row = counting_vector(4);
    THLongStorage *larger = SIZES(3, 2, 4);
    SETS_OUT(THFloatTensor_set(out, src));
    SETS_OUT(THFloatTensor_narrow(out, src, 0, 1, 2));
    SETS_OUT(THFloatTensor_select(out, src, 0, 1));
    SETS_OUT(THFloatTensor_transpose(out, src, 0, 2));
    SETS_OUT(THFloatTensor_unfold(out, NULL, 0, 1, 1));
    SETS_OUT(THFloatTensor_squeeze(out, src));
    SETS_OUT(THFloatTensor_squeeze1d(out, src, 1));
    SETS_OUT(THFloatTensor_unsqueeze1d(out, NULL, 0));
    SETS_OUT(THFloatTensor_expand(out, src, larger));
    SETS_OUT(
        THFloatTensor_expandNd((THFloatTensor *[]){row, out}, (THFloatTensor *[]){src, row}, 2));
}

TEST(size_helpers)
{
    THLongStorage *open = SIZES(2, -1), *out = SIZES(7), *wanted = SIZES(2, 3);
    long *sizes = NULL, *strides = NULL;
    CONSTRUCTS(STORAGE, THLongStorage_newInferSize(open, 6));
    SURVIVES_LACK_OF_MEMORY(THLongStorage_inferSize2(out, LONGS(2, 1), 2, LONGS(3), 1, NULL, 0));
    CHECK_LONGS(out->data, out->size, 2, 3);
    SURVIVES_LACK_OF_MEMORY(
        THLongStorage_inferExpandGeometry(LONGS(3), LONGS(1), 1, wanted, &sizes, &strides, NULL, 0);
        CHECK(!sizes == trial_has_raised() && !strides == trial_has_raised()));
    THFree(sizes);
    THFree(strides);
}

TEST(copies_that_need_a_temporary)
{
    /* Too large for a copy on the stack. */
    THFloatTensor *square = counting_matrix(12, 12);
    THFloatTensor *turned = TENSOR(THFloatTensor_newTranspose(square, 0, 1));
    SURVIVES_LACK_OF_MEMORY(THFloatTensor_copy(square, turned));
    CHECK_EQUAL(THFloatTensor_get2d(square, 0, 1), 12);

    THFloatTensor *wide = TENSOR(THFloatTensor_newTranspose(counting_matrix(13, 12), 0, 1));
    THFloatTensor *tall = TENSOR(THFloatTensor_newTranspose(counting_matrix(12, 13), 0, 1));
    THFloatTensor_retain(wide);
    SURVIVES_LACK_OF_MEMORY(THFloatTensor_freeCopyTo(wide, tall));

    THFloatStorage *floats = square->storage;
    THIntStorage same_bytes = {.data = (int *)floats->data, .size = floats->size};
    SURVIVES_LACK_OF_MEMORY(THIntStorage_copyFloat(&same_bytes, floats));
    CHECK_EQUAL(same_bytes.data[8], 8 * 12);
}

TEST(random_fills_and_states)
{
    THGenerator *rng = seeded(1);
    THFloatTensor *chances = TENSOR(THFloatTensor_newWithSize2d(3, 2));
    THFloatTensor *woven = TENSOR(THFloatTensor_newWithSize(SIZES(3, 2), SIZES(2, 3)));
    THByteTensor *state = TENSOR(THByteTensor_new());
    THFloatStorage_fill(chances->storage, 0.5);
    SURVIVES_LACK_OF_MEMORY(THFloatTensor_uniform(woven, rng, 0, 1));
    SURVIVES_LACK_OF_MEMORY(THFloatTensor_bernoulli_FloatTensor(woven, rng, chances));
    SETS_OUT(THFloatTensor_normal_means(out, rng, chances, 1));
    SETS_OUT(THFloatTensor_normal_stddevs(out, rng, 0, chances));
    SETS_OUT(THFloatTensor_normal_means_stddevs(out, rng, chances, chances));
    SURVIVES_LACK_OF_MEMORY(THByteTensor_getRNGState(rng, state));
    THRandom_random(rng);
    SURVIVES_LACK_OF_MEMORY(THByteTensor_setRNGState(rng, state));
}

TEST(categorical_draws)
{
    THGenerator *rng = seeded(1);
    THFloatTensor *weights = counting_matrix(2, 3), *thresholds = counting_vector(1);
    THLongTensor *drawn = TENSOR(THLongTensor_new());
    THLongTensor *aliases = TENSOR(THLongTensor_newWithSize1d(1));
    SURVIVES_LACK_OF_MEMORY(THFloatTensor_multinomial(drawn, rng, weights, 2, false));
    SURVIVES_LACK_OF_MEMORY(THFloatTensor_multinomialAliasSetup(weights, aliases, thresholds));
    SURVIVES_LACK_OF_MEMORY(THFloatTensor_multinomialAliasDraw(drawn, rng, aliases, thresholds));
}

TEST(outputs_that_keep_interleaved_strides_over_a_shrunken_storage)
{
    THGenerator *rng = seeded(1);
    THFloatTensor *weights = counting_matrix(3, 2);
    THFloatTensor *normals = TENSOR(THFloatTensor_newWithSize(SIZES(3, 2), SIZES(2, 3)));
    THLongTensor *drawn = TENSOR(THLongTensor_newWithSize(SIZES(3, 2), SIZES(2, 3)));
    THFloatStorage_resize(normals->storage, 1);
    THLongStorage_resize(drawn->storage, 1);
    SURVIVES_LACK_OF_MEMORY(THFloatTensor_normal_means(normals, rng, weights, 1));
    SURVIVES_LACK_OF_MEMORY(THFloatTensor_multinomial(drawn, rng, weights, 2, true));
}

static void note_error(const char *message, void *raised)
{
    CHECK(strstr(message, "memory"));
    *(bool *)raised = true;
}

/* It prefers a temporary, and checking the output's interleaved strides takes memory too. */
TEST(reduction_into_another_order_is_complete_unless_it_raises)
{
    enum { SIDE = 20, AREA = SIDE * SIDE };
    THFloatStorage *counted = counting_vector(2 * AREA)->storage;
    THFloatTensor *planes =
        TENSOR(THFloatTensor_newWithStorage3d(counted, 0, 2, AREA, SIDE, SIDE, SIDE, 1));
    THFloatTensor *sums = TENSOR(THFloatTensor_newWithSize(SIZES(1, SIDE, SIDE), SIZES(1, 20, 21)));
    bool raised, starved = true;
    THSetErrorHandler(note_error, &raised);
    for (long nth = 1; starved; nth++) {
        THFloatTensor_fill(sums, -1);
        raised = false;
        fail_allocation(nth, true);
        THFloatTensor_sum(sums, planes, 0, 1);
        starved = allocation_has_failed();
        fail_allocation(0, false);
        for (long i = 0; i < AREA; i++)
            CHECK_EQUAL(THFloatTensor_get3d(sums, 0, i / SIDE, i % SIDE),
                        raised ? -1 : 2 * i + AREA);
    }
    CHECK(!raised);
    THSetErrorHandler(NULL, NULL);
}
