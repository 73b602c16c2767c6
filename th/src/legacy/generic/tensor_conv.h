#define CONVOLVE(roles, ...)                                                                       \
    th_raise_if(convolve(roles, REF(out), &beta, &alpha, REF(input), REF(kernel),                  \
                         (conv_options){__VA_ARGS__}))

/* Each macro defines one function of a form. */
#define TENSORS_2D(name, roles)                                                                    \
    void THTensor_(name)(THTensor * out, real beta, real alpha, THTensor * input,                  \
                         THTensor * kernel, long row_step, long col_step, const char *extent,      \
                         const char *direction)                                                    \
    {                                                                                              \
        CONVOLVE(roles, 2, {row_step, col_step}, extent, direction, false);                        \
    }
#define TENSORS_3D(name, roles)                                                                    \
    void THTensor_(name)(THTensor * out, real beta, real alpha, THTensor * input,                  \
                         THTensor * kernel, long depth_step, long row_step, long col_step,         \
                         const char *extent, const char *direction)                                \
    {                                                                                              \
        CONVOLVE(roles, 3, {depth_step, row_step, col_step}, extent, direction, false);            \
    }
#define ARRAYS_2D(name, ...)                                                                       \
    void THTensor_(name)(real * out, real alpha, real * input, long in_rows, long in_cols,         \
                         real *kernel, long k_rows, long k_cols, long row_step, long col_step)     \
    {                                                                                              \
        th_raise_if(add_plane(DTYPE, out, &alpha, input, (long[]){1, in_rows, in_cols}, kernel,    \
                              (long[]){1, k_rows, k_cols},                                         \
                              (conv_options){3, {1, row_step, col_step}, __VA_ARGS__}));           \
    }
#define ARRAYS_3D(name, ...)                                                                       \
    void THTensor_(name)(real * out, real alpha, real * input, long in_depth, long in_rows,        \
                         long in_cols, real *kernel, long k_depth, long k_rows, long k_cols,       \
                         long depth_step, long row_step, long col_step)                            \
    {                                                                                              \
        th_raise_if(add_plane(DTYPE, out, &alpha, input, (long[]){in_depth, in_rows, in_cols},     \
                              kernel, (long[]){k_depth, k_rows, k_cols},                           \
                              (conv_options){3, {depth_step, row_step, col_step}, __VA_ARGS__}));  \
    }

// clang-format off
TENSORS_2D(conv2Dmul, MUL)
TENSORS_2D(conv2Dcmul, CMUL)
TENSORS_2D(conv2Dger, GER)
TENSORS_2D(conv2Dmv, MV)
TENSORS_2D(conv2Dmm, MM)
TENSORS_3D(conv3Dmul, MUL)
TENSORS_3D(conv3Dcmul, CMUL)
TENSORS_3D(conv3Dger, GER)
TENSORS_3D(conv3Dmv, MV)
ARRAYS_2D(validXCorr2Dptr, "V", "X", false)
ARRAYS_2D(validConv2Dptr, "V", "C", false)
ARRAYS_2D(fullXCorr2Dptr, "F", "X", false)
ARRAYS_2D(fullConv2Dptr, "F", "C", false)
ARRAYS_2D(validXCorr2DRevptr, .reverse = true)
ARRAYS_3D(validXCorr3Dptr, "V", "X", false)
ARRAYS_3D(validConv3Dptr, "V", "C", false)
ARRAYS_3D(fullXCorr3Dptr, "F", "X", false)
ARRAYS_3D(fullConv3Dptr, "F", "C", false)
ARRAYS_3D(validXCorr3DRevptr, .reverse = true)
// clang-format on

void THTensor_(conv2DRevger)(THTensor *out, real beta, real alpha, THTensor *input,
                             THTensor *kernel, long row_step, long col_step)
{
    CONVOLVE(GER, 2, {row_step, col_step}, .reverse = true);
}

void THTensor_(conv3DRevger)(THTensor *out, real beta, real alpha, THTensor *input,
                             THTensor *kernel, long depth_step, long row_step, long col_step)
{
    CONVOLVE(GER, 3, {depth_step, row_step, col_step}, .reverse = true);
}

void THTensor_(conv2DRevgerm)(THTensor *out, real beta, real alpha, THTensor *input,
                              THTensor *kernel, long row_step, long col_step)
{
    CONVOLVE(REVERSE_GERM, 2, {row_step, col_step}, .reverse = true);
}
