/* The fast path of small calls stays inside its operands, and leaves bad ones to the general path.
 * tests/abi/test_fast_paths.py checks its values. */
#ifndef TH_GENERIC_FILE
#include "harness/harness.h"

#define TH_GENERIC_FILE "test_fast_paths.c"
#include <TH/THGenerateAllTypes.h>

#define F(name) THFloatTensor_##name

TEST(a_tensor_out_of_its_storages_bounds_is_refused)
{
    THFloatTensor *whole = counting_vector(4), *cut = counting_vector(4);
    THFloatTensor *square = counting_matrix(4, 4), *cut_square = counting_matrix(4, 4);
    THFloatStorage_resize(cut->storage, 3);
    THFloatStorage_resize(cut_square->storage, 15);
#define REFUSED(call) RAISES(GENERAL, "needs a storage", call)
    REFUSED(F(fill)(cut, 1));
    REFUSED(F(copy)(cut, whole));
    REFUSED(F(copy)(whole, cut));
    REFUSED(F(cadd)(cut, whole, 1, whole));
    REFUSED(F(cadd)(whole, whole, 1, cut));
    REFUSED(F(cmax)(whole, cut, whole));
    REFUSED(F(sumall)(cut));
    REFUSED(F(dot)(whole, cut));
    REFUSED(F(addmv)(whole, 0, cut, 1, square, whole));
    REFUSED(F(addr)(cut_square, 1, square, 1, whole, whole));

    F(resize1d)(cut, 4);
    CHECK_EQUAL(cut->storage->size, 4);
}

TEST(a_missing_operand_is_refused)
{
    THFloatTensor *x = counting_vector(4), *square = counting_matrix(2, 2);
    float *data = x->storage->data;
    for (long n = 1; n <= 2; n++) {
        RAISES(GENERAL, "NULL", THFloatVector_fill(NULL, 1, n));
        RAISES(GENERAL, "NULL", THFloatVector_copy(data, NULL, n));
        RAISES(GENERAL, "NULL", THFloatVector_cadd(data, data, NULL, 1, n));
        RAISES(GENERAL, "NULL", THFloatBlas_axpy(n, 1, NULL, -1, data, 1));
        RAISES(GENERAL, "NULL", THFloatBlas_swap(n, data, 1, NULL, 1));
        RAISES(GENERAL, "NULL", THFloatBlas_dot(n, data, 1, NULL, 1));
        RAISES(GENERAL, "NULL", THFloatBlas_ger(n, 1, 1, NULL, 1, data, 1, data + 2, 2));
    }
    RAISES(GENERAL, "NULL", F(cadd)(x, x, 1, NULL));
    RAISES(GENERAL, "NULL", F(add)(NULL, x, 1));
    RAISES(GENERAL, "NULL", F(addmm)(square, 0, NULL, 1, square, square));
    RAISES(GENERAL, "overflow", THFloatBlas_scal(3, 2, data, LONG_MAX));
}

TEST(an_output_of_the_right_count_still_takes_the_first_inputs_shape)
{
    THFloatTensor *x = counting_matrix(2, 3), *sum = counting_vector(6);
    THFloatTensor *root = counting_matrix(3, 2);
    F(cadd)(sum, x, 1, counting_vector(6));
    F(sqrt)(root, x);
    CHECK_SIZES(sum, 2, 3);
    CHECK_SIZES(root, 2, 3);
}

#else

/* Each block ends with its last element, so that the address sanitizer sees any overrun. */
static real *THVector_(new_array)(long count, long step, real value)
{
    long locations = (count - 1) * labs(step) + 1;
    THStorage *storage = STORAGE(THStorage_(newWithSize)(locations));
    for (long i = 0; i < locations; i++)
        storage->data[i] = value;
    return storage->data;
}

TEST(every_length_stays_inside_its_arrays)
{
    for (long n = 1; n <= 130; n++) {
        real *x = THVector_(new_array)(n, 1, 6), *y = THVector_(new_array)(n, 1, 2);
        real *z = THVector_(new_array)(n, 1, 0), *back = THVector_(new_array)(n, -3, 1);
        THVector_(fill)(z, 9, n);
        THVector_(adds)(z, z, 3, n);
        THVector_(cdiv)(z, z, x, n);
        THVector_(cadd)(z, z, y, 3, n);
        THVector_(muls)(z, z, 3, n);
        THVector_(divs)(z, z, 4, n);
        THVector_(cmul)(z, z, y, n);
        THVector_(copy)(x, z, n);
        THBlas_(swap)(n, x, 1, y, 1);
        THBlas_(axpy)(n, 2, y, 1, back, -3);
        THBlas_(swap)(n, back, -3, x, 1);
        for (long i = 0; i < n; i++)
            CHECK(z[i] == 12 && y[i] == 12 && x[i] == 25 && back[3 * i] == 2);
        CHECK_EQUAL(THBlas_(dot)(n, back, -3, z, 1), (real)(24 * n));
        free_operands();
    }
}

#endif
