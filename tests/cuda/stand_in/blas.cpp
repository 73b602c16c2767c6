// cuBLAS's products, which refuse what its manual rules out.
#include <cublas_v2.h>

#include <cstring>

#include "stand_in.h"

using Result = cublasStatus_t;

namespace
{
// Column-major, as stored.
struct Matrices {
    char *data;
    cudaDataType type;
    int64_t rows, columns, lead, stride;

    size_t item_size() const
    {
        return type == CUDA_R_64F ? 8 : type == CUDA_R_32F ? 4 : 2;
    }

    char *cell(int64_t matrix, int64_t row, int64_t column) const
    {
        return data + (matrix * stride + column * lead + row) * item_size();
    }

    bool are_valid(int64_t count) const
    {
        size_t bytes = cell(count - 1, rows - 1, columns - 1) + item_size() - data;
        return lead >= rows && (uintptr_t)data % item_size() == 0 &&
               is_on_device(data, bytes, current_device());
    }

    double get(int64_t matrix, int64_t row, int64_t column) const
    {
        void *at = cell(matrix, row, column);
        switch (type) {
        case CUDA_R_64F: return *(double *)at;
        case CUDA_R_32F: return *(float *)at;
        case CUDA_R_16F: return *(_Float16 *)at;
        default: return (float)*(__nv_bfloat16 *)at;
        }
    }

    void set(int64_t matrix, int64_t row, int64_t column, double value) const
    {
        void *at = cell(matrix, row, column);
        switch (type) {
        case CUDA_R_64F: *(double *)at = value; break;
        case CUDA_R_32F: *(float *)at = value; break;
        case CUDA_R_16F: *(_Float16 *)at = value; break;
        default: *(__nv_bfloat16 *)at = value;
        }
    }
};
} // namespace

const char *cublasGetStatusString(cublasStatus_t)
{
    return "the stand-in refuses";
}

Result cublasCreate(cublasHandle_t *handle)
{
    CALLED;
    *handle = (cublasHandle_t) new int(current_device());
    return CUBLAS_STATUS_SUCCESS;
}

Result cublasSetMathMode(cublasHandle_t, cublasMath_t)
{
    return CUBLAS_STATUS_SUCCESS;
}

Result cublasGemmStridedBatchedEx_64(cublasHandle_t handle, cublasOperation_t turn_a,
                                     cublasOperation_t turn_b, int64_t m, int64_t n, int64_t k,
                                     const void *alpha, const void *a, cudaDataType a_type,
                                     int64_t a_lead, long long a_stride, const void *b,
                                     cudaDataType b_type, int64_t b_lead, long long b_stride,
                                     const void *beta, void *c, cudaDataType c_type, int64_t c_lead,
                                     long long c_stride, int64_t count,
                                     cublasComputeType_t arithmetic, cublasGemmAlgo_t)
{
    CALLED;
    bool wide = c_type == CUDA_R_64F;
    Matrices left = {(char *)a, a_type, turn_a ? k : m, turn_a ? m : k, a_lead, a_stride};
    Matrices right = {(char *)b, b_type, turn_b ? n : k, turn_b ? k : n, b_lead, b_stride};
    Matrices result = {(char *)c, c_type, m, n, c_lead, c_stride};
    if (a_type != c_type || b_type != c_type ||
        arithmetic != (wide ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F))
        return CUBLAS_STATUS_NOT_SUPPORTED;
    if (*(int *)handle != current_device() || !left.are_valid(count) || !right.are_valid(count) ||
        !result.are_valid(count) || (count > 1 && c_stride < n * c_lead))
        return CUBLAS_STATUS_INVALID_VALUE;

    double scale = wide ? *(double *)alpha : *(float *)alpha;
    double kept = wide ? *(double *)beta : *(float *)beta;
    enqueue({a, b, c}, [=] {
        for (int64_t cell = 0; cell < count * m * n; cell++) {
            int64_t matrix = cell / (m * n), i = cell % m, j = cell / m % n;
            double sum = 0;
            for (int64_t l = 0; l < k; l++)
                sum += left.get(matrix, turn_a ? l : i, turn_a ? i : l) *
                       right.get(matrix, turn_b ? j : l, turn_b ? l : j);
            result.set(matrix, i, j, scale * sum + (kept ? kept * result.get(matrix, i, j) : 0));
        }
    });
    return CUBLAS_STATUS_SUCCESS;
}

Result cublasGemmEx_64(cublasHandle_t handle, cublasOperation_t turn_a, cublasOperation_t turn_b,
                       int64_t m, int64_t n, int64_t k, const void *alpha, const void *a,
                       cudaDataType a_type, int64_t a_lead, const void *b, cudaDataType b_type,
                       int64_t b_lead, const void *beta, void *c, cudaDataType c_type,
                       int64_t c_lead, cublasComputeType_t arithmetic, cublasGemmAlgo_t algorithm)
{
    return cublasGemmStridedBatchedEx_64(handle, turn_a, turn_b, m, n, k, alpha, a, a_type, a_lead,
                                         0, b, b_type, b_lead, 0, beta, c, c_type, c_lead, 0, 1,
                                         arithmetic, algorithm);
}
