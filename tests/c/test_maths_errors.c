/* Misuse of the maths, and lack of memory: one error, nothing changed and nothing held. */
#include "harness/harness.h"

#define F(name) THFloatTensor_##name

static THLongTensor *longs(const long *values, long count)
{
    THLongTensor *tensor = TENSOR(THLongTensor_newWithSize1d(count));
    memcpy(tensor->storage->data, values, count * sizeof *values);
    return tensor;
}
#define INDEX(...) longs(LONGS(__VA_ARGS__), COUNT(LONGS(__VA_ARGS__)))

static THByteTensor *mask_of(long count, int value)
{
    THByteTensor *mask = TENSOR(THByteTensor_newWithSize1d(count));
    THByteTensor_fill(mask, value);
    return mask;
}

static THFloatTensor *shaped(THLongStorage *size)
{
    THFloatTensor *tensor = TENSOR(F(new)());
    F(ones)(tensor, size);
    return tensor;
}

static THFloatTensor *identity(long side)
{
    THFloatTensor *matrix = TENSOR(F(new)());
    F(eye)(matrix, side, side);
    return matrix;
}

TEST(pointwise)
{
    THFloatTensor *out = counting_vector(2), *x = counting_matrix(2, 3), *y = counting_vector(5);
    THFloatTensor *expanded = TENSOR(F(newExpand)(counting_vector(3), SIZES(2, 3)));
    RAISES(GENERAL, "[2 x 3] has 6 elements, but [5] has 5", F(cmul)(out, x, y));
    RAISES(GENERAL, "not defined for pyth.float32", F(bitand)(out, x, 1));
    RAISES(GENERAL, "NULL", F(exp)(out, NULL));
    RAISES(GENERAL, "NULL", F(exp)(NULL, x));

    THLongTensor *quotients = INDEX(7), *numbers = INDEX(1, 2, 0);
    THLongVector_vectorDispatchInit();
    RAISES(GENERAL, "by zero", THLongTensor_div(quotients, numbers, 0));
    RAISES(GENERAL, "by zero", THLongTensor_cfmod(quotients, numbers, numbers));
    RAISES(GENERAL, "by zero", THLongTensor_cremainder(numbers, numbers, numbers));
    RAISES(GENERAL, "by zero", THLongTensor_addcdiv(quotients, numbers, 1, numbers, numbers));
    RAISES(GENERAL, "by zero",
           THLongVector_divs(numbers->storage->data, numbers->storage->data, 0, 3));

    THFloatStorage_resize(x->storage, 5);
    RAISES(GENERAL, "storage", F(exp)(out, x));
    RAISES(GENERAL, "storage", F(exp)(x, expanded));
    RAISES(GENERAL, "storage", CHECK(F(sumall)(x) == 0));
}

/* No error is due here, and the sanitizer sees that nothing is undefined either. */
#define CHECK_WRAPPING(Real, least, most)                                                          \
    do {                                                                                           \
        TH##Real##Tensor *x = TENSOR(TH##Real##Tensor_newWithSize1d(67));                          \
        TH##Real##Tensor *minus_ones = TENSOR(TH##Real##Tensor_newWithSize1d(67));                 \
        TH##Real##Tensor_fill(x, least);                                                           \
        TH##Real##Tensor_fill(minus_ones, -1);                                                     \
        TH##Real##Tensor_div(x, x, -1);                                                            \
        TH##Real##Tensor_cdiv(x, x, minus_ones);                                                   \
        TH##Real##Tensor_cmul(x, x, minus_ones);                                                   \
        TH##Real##Tensor_abs(x, x);                                                                \
        CHECK(TH##Real##Tensor_maxall(x) == least);                                                \
        TH##Real##Tensor_cadd(x, x, 1, minus_ones);                                                \
        CHECK(TH##Real##Tensor_minall(x) == most);                                                 \
        TH##Real##Tensor_add(x, x, 1);                                                             \
        TH##Real##Tensor_cremainder(minus_ones, x, minus_ones);                                    \
        TH##Real##Tensor_fmod(x, x, -1);                                                           \
        CHECK(TH##Real##Tensor_equal(x, minus_ones) && TH##Real##Tensor_sumall(x) == 0);           \
    } while (0)

TEST(extreme_integers_wrap)
{
    CHECK_WRAPPING(Int, INT_MIN, INT_MAX);
    CHECK_WRAPPING(Long, LONG_MIN, LONG_MAX);
}

TEST(reductions_and_sorting)
{
    THFloatTensor *out = counting_vector(1), *x = counting_matrix(2, 3), *empty = TENSOR(F(new)());
    THLongTensor *indices = INDEX(1);
    RAISES(2, "dimension 3", F(sum)(out, x, 2, 1));
    RAISES(2, "dimension 0", F(cumsum)(out, x, -1));
    RAISES(3, "dimension 3", F(std)(out, x, 2, 0, 1));
    RAISES(GENERAL, "NULL", F(max)(out, NULL, x, 0, 1));
    CHECK(F(sumall)(empty) == 0 && F(prodall)(empty) == 1);
    RAISES(1, "empty", CHECK(F(minall)(empty) == 0));
    RAISES(1, "empty", CHECK(F(maxall)(empty) == 0));
    RAISES(1, "empty", CHECK(F(meanall)(empty) == 0));
    RAISES(1, "empty", CHECK(F(medianall)(empty) == 0));
    RAISES(2, "from 1 to 3, got 4", F(kthvalue)(out, indices, x, 4, 1, 1));
    RAISES(2, "got -1", F(renorm)(out, x, -1, 0, 1));
    RAISES(3, "got 0", F(histc)(out, x, 0, 0, 1));
    RAISES(GENERAL, "above", F(histc)(out, x, 2, 1, 0));
}

TEST(indices_and_masks)
{
    THFloatTensor *out = counting_vector(1), *x = counting_vector(3), *pair = counting_vector(2);
    THLongTensor *from_zero = INDEX(1, 0), *too_far = INDEX(1, 4), *three = INDEX(1, 2, 3);
    THByteTensor *all = mask_of(3, 1), *twos = mask_of(3, 2), *few = mask_of(2, 1);
    RAISES(GENERAL, "0", F(indexSelect)(out, x, 0, from_zero));
    RAISES(GENERAL, "4", F(indexAdd)(x, 0, too_far, pair));
    RAISES(GENERAL, "4", F(indexFill)(x, 0, too_far, 9));
    RAISES(GENERAL, "4", F(gather)(pair, x, 0, too_far));
    RAISES(GENERAL, "4", F(scatterFill)(x, 0, too_far, 9));
    RAISES(GENERAL, "too small", F(gather)(pair, x, 0, three));
    RAISES(4, "3 indices for 2", F(indexCopy)(x, 0, three, pair));
    RAISES(GENERAL, "only 0 and 1, got 2", F(maskedFill)(x, twos, 9));
    RAISES(GENERAL, "inconsistent", F(maskedSelect)(out, x, few));
    RAISES(GENERAL, "only 2", F(maskedCopy)(x, all, pair));
}

TEST(factories)
{
    THFloatTensor *out = counting_vector(1), *x = counting_matrix(2, 3), *line = counting_vector(3);
    THLongStorage *seven = SIZES(7), *vast = SIZES(1L << 40, 1L << 40);
    THLongTensor *whole = INDEX(1);
    THGenerator *rng = seeded(1);
    RAISES(GENERAL, "6", F(reshape)(out, x, seven));
    RAISES(GENERAL, "overflow", F(zeros)(out, vast));
    RAISES(GENERAL, "overflow", F(eye)(out, LONG_MAX, 0));
    RAISES(GENERAL, "", F(diag)(out, line, INT_MIN));
    RAISES(GENERAL, "too many", F(range)(out, 0, INFINITY, 1));
    RAISES(GENERAL, "too many", THLongTensor_range(whole, LONG_MIN, LONG_MAX, 1));
    RAISES(3, "nan", F(range)(out, 0, 1, NAN));
    RAISES(2, "no step", F(arange)(out, 1, 1, 1));
    RAISES(1, "got 0", F(randperm)(out, rng, 0));
    RAISES(4, "dimension 0", F(cat)(out, x, x, -1));
    RAISES(4, "", F(cat)(out, x, x, INT_MAX));
    RAISES(3, "got 0", F(catArray)(out, &x, 0, 0));
    RAISES(GENERAL, "cannot concatenate", F(cat)(out, x, line, 1));
}

TEST(matmul_and_convolutions)
{
    THFloatTensor *out = counting_vector(1), *x = counting_matrix(2, 3), *square = identity(3);
    THFloatTensor *planes = shaped(SIZES(2, 3, 3)), *bank = shaped(SIZES(1, 3, 2, 2));
    RAISES(GENERAL, "(2, 3)", F(addmm)(out, 1, x, 1, x, x));
    RAISES(GENERAL, "cannot add [3 x 3]", F(addmm)(out, 0, square, 1, x, square));
    RAISES(2, "must be 3D", F(baddbmm)(out, 1, planes, 1, planes, x));
    RAISES(GENERAL, "inconsistent", CHECK(F(dot)(x, square) == 0));
    RAISES(3, "size 3", F(cross)(out, x, x, 0));
    RAISES(3, "rows of 3", F(match)(out, x, planes, 1));
    RAISES(3, "must be 2D", F(conv2Dmul)(out, 0, 1, planes, x, 1, 1, "V", "X"));
    RAISES(6, "got 0", F(conv2Dmul)(out, 0, 1, square, x, 1, 0, "V", "X"));
    RAISES(7, "'Q'", F(conv2Dmul)(out, 0, 1, square, x, 1, 1, "Q", "X"));
    RAISES(2, "too small", F(conv2Dmul)(out, 0, 1, x, square, 1, 1, "V", "X"));
    RAISES(2, "overflow", F(conv2Dmul)(out, 0, 1, square, x, LONG_MAX, 1, "F", "X"));
    RAISES(2, "2 planes, but the kernel 3", F(conv2Dmv)(out, 0, 1, planes, bank, 1, 1, "V", "X"));
    float *locations = square->storage->data;
    RAISES(GENERAL, "too small",
           F(validConv2Dptr)(locations, 1, locations, 1, 1, locations, 2, 2, 1, 1));
    RAISES(GENERAL, "form",
           THFloatBlas_gemv('x', 3, 3, 1, locations, 3, locations, 1, 0, locations, 1));
    RAISES(
        GENERAL, "negative",
        THFloatBlas_gemm('n', 'n', 2, 2, 2, 1, locations, 2, locations, 2, 0, locations + 8, -2));
}

TEST(linear_algebra)
{
    THFloatTensor *out = counting_vector(1), *other = counting_vector(1),
                  *x = counting_matrix(2, 3);
    THFloatTensor *singular = shaped(SIZES(3, 3)), *batch = shaped(SIZES(2, 3, 3));
    THFloatTensor *holed = identity(3), *sides = counting_vector(3);
    THIntTensor *pivots = TENSOR(THIntTensor_new());
    THIntTensor_zeros(pivots, SIZES(2, 3));
    F(getri)(TENSOR(F(new)()), holed); /* so that OpenBLAS is open before anything is counted */
    F(set2d)(holed, 0, 2, NAN);
    RAISES(GENERAL, "singular", F(gesv)(out, other, sides, singular));
    RAISES(2, "square", F(gesv)(out, other, sides, x));
    RAISES(2, "does not have 2 rows", F(gels)(out, other, sides, x));
    RAISES(GENERAL, "singular", F(getri)(singular, NULL));
    RAISES(GENERAL, "not positive definite", F(potrf)(out, singular, "U"));
    RAISES(GENERAL, "singular", F(pstrf)(out, pivots, singular, "U", -1));
    RAISES(GENERAL, "UL, got 'X'", F(potrf)(out, singular, "X"));
    RAISES(GENERAL, "NaN", F(syev)(out, other, holed, "V", "U"));
    RAISES(GENERAL, "NaN", F(geev)(out, other, holed, "V"));
    RAISES(GENERAL, "NaN", F(gesvd)(out, other, other, holed, "S"));
    RAISES(GENERAL, "NULL", F(qr)(out, NULL, x));
    RAISES(GENERAL, "3 reflectors", F(orgqr)(out, x, sides));
    RAISES(GENERAL, "matrix 1", F(btrifact)(out, pivots, NULL, 1, batch));
    RAISES(GENERAL, "pivot 0", F(btrisolve)(out, x, batch, pivots));
}

TEST(inputs_whose_storage_has_shrunk)
{
    THFloatTensor *out = counting_vector(1), *cut = identity(3), *whole = identity(3);
    THLongTensor *indices = INDEX(1), *last = INDEX(3);
    THByteTensor *mask = mask_of(9, 1);
    const char *text = "needs a storage of 9";
    THFloatStorage_resize(cut->storage, 8);
    RAISES(GENERAL, text, F(fill)(cut, 1));
    RAISES(GENERAL, text, F(max)(out, indices, cut, 1, 1));
    RAISES(GENERAL, text, F(cumsum)(out, cut, 0));
    RAISES(GENERAL, text, F(sort)(out, indices, cut, 0, 1));
    RAISES(GENERAL, text, F(histc)(out, cut, 2, 0, 1));
    RAISES(GENERAL, text, F(indexSelect)(out, cut, 0, last));
    RAISES(GENERAL, text, F(indexFill)(cut, 0, last, 1));
    RAISES(GENERAL, text, F(maskedSelect)(out, cut, mask));
    RAISES(GENERAL, text, F(cat)(out, whole, cut, 0));
    RAISES(GENERAL, text, F(addmm)(out, 1, whole, 1, whole, cut));
    RAISES(GENERAL, text, F(conv2Dmul)(out, 0, 1, cut, whole, 1, 1, "V", "X"));
    RAISES(GENERAL, text, F(getri)(out, cut));
}

/* The outputs start too small. */
#define GROWS(...)                                                                                 \
    do {                                                                                           \
        THFloatTensor *out = counting_vector(1), *other = counting_vector(1);                      \
        THLongTensor *indices = INDEX(1);                                                          \
        SURVIVES_LACK_OF_MEMORY(__VA_ARGS__);                                                      \
        CHECK(F(nElement)(out) + F(nElement)(other) + THLongTensor_nElement(indices) > 3);         \
    } while (0)

TEST(lack_of_memory)
{
    THFloatTensor *x = counting_matrix(3, 3), *square = identity(3), *line = counting_vector(9);
    THFloatTensor *turned = TENSOR(F(newTranspose)(x, 0, 1)), *batch = shaped(SIZES(2, 3, 3));
    THLongTensor *index = INDEX(3, 1);
    THByteTensor *mask = mask_of(9, 1);
    THLongStorage *size = SIZES(3, 4);
    THGenerator *rng = seeded(1);
    GROWS(F(cadd)(out, line, 1, turned));
    GROWS(F(cumsum)(out, turned, 0));
    GROWS(F(max)(out, indices, x, 0, 1));
    GROWS(F(sort)(out, indices, turned, 0, 1));
    GROWS(F(mode)(out, indices, x, 0, 1));
    GROWS(F(bhistc)(out, x, 4, 0, 0));
    GROWS(F(renorm)(out, x, 2, 0, 1));
    GROWS(F(indexSelect)(out, x, 1, index));
    GROWS(F(maskedSelect)(out, turned, mask));
    GROWS(F(nonzero)(indices, x));
    GROWS(F(ones)(out, size));
    GROWS(F(randn)(out, rng, size));
    GROWS(F(randperm)(out, rng, 9));
    GROWS(F(range)(out, 1, 9, 1));
    GROWS(F(diag)(out, line, 1));
    GROWS(F(cat)(out, out, line, 0));
    GROWS(F(cat)(out, x, x, 2));
    GROWS(F(addmm)(out, 1, x, 1, x, turned));
    GROWS(F(match)(out, turned, x, 1));
    GROWS(F(conv2Dger)(out, 0, 1, batch, batch, 2, 1, "F", "X"));
    THFloatTensor *large = counting_matrix(12, 12); /* too large for a copy on the stack */
    THFloatTensor *large_turned = TENSOR(F(newTranspose)(large, 0, 1));
    SURVIVES_LACK_OF_MEMORY(F(cadd)(large, large, 1, large_turned));
    F(getri)(TENSOR(F(new)()), square);
    GROWS(F(gesv)(out, other, x, square));
    GROWS(F(syev)(out, other, x, "V", "U"));
    GROWS(F(qr)(out, other, x));
}

TEST(logarithms_add)
{
    CHECK(fabs(THLogAdd(log(2), log(3)) - log(5)) < 1e-15);
    CHECK(fabs(THLogSub(log(5), log(3)) - log(2)) < 1e-15);
    CHECK(THLogAdd(-19, 0) == 0 && THLogSub(0, -19) == 0 && THLogAdd(0, -18) > 0);
    CHECK(THLogAdd(THLogZero, THLogOne) == 0 && THLogAdd(-INFINITY, -INFINITY) == -INFINITY);
    CHECK(THLogSub(2, 2) == -DBL_MAX && fabs(THLog2Pi - log(2 * M_PI)) < 1e-15);
    CHECK(fabs(THExpMinusApprox(1.5) - exp(-1.5)) < 3e-5 && THExpMinusApprox(13) == 0);
    RAISES(GENERAL, "e^2 from the smaller e^1", CHECK(THLogSub(1, 2) == 0));
}

TEST(matmul_calls_every_wrong_shape_a_size_mismatch)
{
    THFloatTensor *out = TENSOR(F(new)()), *x = counting_matrix(2, 3), *y = counting_matrix(3, 4);
    THFloatTensor *two = counting_vector(2), *three = counting_vector(3);
    THFloatTensor *batch = shaped(SIZES(5, 2, 3)), *fewer = shaped(SIZES(4, 3, 2));
    THFloatTensor *fitting = shaped(SIZES(5, 3, 2));
#define MISMATCH(argument, sizes, call)                                                            \
    RAISES(argument, "size mismatch", call);                                                       \
    RAISES(argument, sizes, call)
    MISMATCH(GENERAL, "(2,)", F(addmv)(out, 1, two, 1, x, two));
    MISMATCH(GENERAL, "[3] to a product of [2]", F(addmv)(out, 1, three, 1, x, three));
    MISMATCH(GENERAL, "[3 x 4]", F(addmv)(out, 1, two, 1, x, y));
    MISMATCH(GENERAL, "(3, 4)", F(addmm)(out, 1, x, 1, y, x));
    MISMATCH(GENERAL, "[2 x 3] to a product of [2 x 4]", F(addmm)(out, 1, x, 1, x, y));
    MISMATCH(GENERAL, "[2 x 3] to a product of [3 x 2]", F(addr)(out, 1, x, 1, three, two));
    MISMATCH(2, "[5 x 2 x 3] and [4 x 3 x 2]", F(addbmm)(out, 1, x, 1, batch, fewer));
    MISMATCH(2, "(5, 2, 3)", F(baddbmm)(out, 1, batch, 1, batch, batch));
    MISMATCH(1, "to a product of [5 x 2 x 2]", F(baddbmm)(out, 1, batch, 1, batch, fitting));
    MISMATCH(1, "[2 x 3]", F(addbmm)(out, 1, x, 1, x, batch));
    MISMATCH(GENERAL, "[2] has 2 elements, but [3]", F(dot)(two, three));
    MISMATCH(3, "3 elements with rows of 4", F(match)(out, x, y, 1));
}
