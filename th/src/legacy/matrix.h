/* LAPACK works in place on column-major matrices. It gets copies, which become the outputs only if
 * it succeeds. */
#pragma once

#include "legacy/output.h"
#include "ops/linalg/lapack_direct.h"

typedef struct {
    legacy_temporary memory;
    int rows, columns;
    const th_tensor *origin; /* that it is a copy of */
} legacy_matrix;

static inline void legacy_free_matrix(legacy_matrix *matrix)
{
    legacy_free_temporary(&matrix->memory);
}

#define LEGACY_MATRIX(name)                                                                        \
    __attribute__((cleanup(legacy_free_matrix))) legacy_matrix name;                               \
    name.memory.storage.data = NULL

#define VIEW(matrix) (&(matrix).memory.view)
#define DATA(matrix) (matrix).memory.storage.data
/* As in Torch7, a contiguous output turns column-major unless it is the input too. */
#define RESULT(out, matrix)                                                                        \
    ((legacy_result){out, VIEW(matrix),                                                            \
                     (matrix).origin == (out).tensor ? LEGACY_AS_VIEW : LEGACY_ALWAYS_AS_VIEW})

/* Uninitialised. A vector is one column, whose view has one dimension. */
th_status legacy_new_matrix(legacy_matrix *matrix, th_dtype dtype, long rows, long columns);
th_status legacy_new_vector(legacy_matrix *vector, th_dtype dtype, long count);

/* Copies of inputs. One that is NULL stands for the output `fallback`. */
th_status legacy_copy_matrix(legacy_matrix *matrix, th_ref input, th_ref fallback, int argument);
th_status legacy_copy_square(legacy_matrix *matrix, th_ref input, th_ref fallback, int argument);
/* A right-hand side of `rows` rows, which may be a vector, padded with zeros to `padded_rows`. */
th_status legacy_copy_rhs(legacy_matrix *matrix, th_ref input, th_ref fallback, int rows,
                          int padded_rows);

/* The first letter of `option` in upper case, which must be among those `allowed`. */
th_status legacy_letter(char *letter, const char *option, const char *allowed);

/* Zeros what lies outside triangle 'U' or 'L'. */
th_status legacy_keep_triangle(const legacy_matrix *matrix, char triangle);

/* Iterations may not end, or may index wildly, on NaN or infinity. */
th_status legacy_check_finite(const legacy_matrix *matrix, const char *routine);

/* `problem` is what a positive `info` means. */
th_status legacy_check_info(int info, const char *routine, const char *problem);

/* Calls a routine and checks its `info`. That is the last argument, which these add, after `work`
 * and `lwork` for a routine that has a workspace. */
th_status legacy_call_lapack(th_direct_call *call, bool has_workspace, const char *routine,
                             const char *problem);
#define CALL_(has_workspace, problem, matrix, routine, ...)                                        \
    legacy_call_lapack(TH_DIRECT_CALL(VIEW(matrix)->dtype,                                         \
                                      th_min((matrix).rows, (matrix).columns), routine,            \
                                      __VA_ARGS__),                                                \
                       has_workspace, #routine, problem)
#define CALL(...) CALL_(false, __VA_ARGS__)
#define CALL_WORK(...) CALL_(true, __VA_ARGS__)
