void THTensor_(conv2Dmul)(THTensor *out, real beta, real alpha, THTensor *input, THTensor *kernel,
                          long row_step, long col_step, const char *valid_or_full,
                          const char *xcorr_or_conv)
{
    th_raise_if(
        convolve(MUL, REF(out), &beta, &alpha, REF(input), REF(kernel),
                 (conv_options){2, {row_step, col_step}, valid_or_full, xcorr_or_conv, false}));
}

void THTensor_(conv3Dmul)(THTensor *out, real beta, real alpha, THTensor *input, THTensor *kernel,
                          long depth_step, long row_step, long col_step, const char *valid_or_full,
                          const char *xcorr_or_conv)
{
    th_raise_if(convolve(
        MUL, REF(out), &beta, &alpha, REF(input), REF(kernel),
        (conv_options){3, {depth_step, row_step, col_step}, valid_or_full, xcorr_or_conv, false}));
}

void THTensor_(conv2Dcmul)(THTensor *out, real beta, real alpha, THTensor *input, THTensor *kernel,
                           long row_step, long col_step, const char *valid_or_full,
                           const char *xcorr_or_conv)
{
    th_raise_if(
        convolve(CMUL, REF(out), &beta, &alpha, REF(input), REF(kernel),
                 (conv_options){2, {row_step, col_step}, valid_or_full, xcorr_or_conv, false}));
}

void THTensor_(conv3Dcmul)(THTensor *out, real beta, real alpha, THTensor *input, THTensor *kernel,
                           long depth_step, long row_step, long col_step, const char *valid_or_full,
                           const char *xcorr_or_conv)
{
    th_raise_if(convolve(
        CMUL, REF(out), &beta, &alpha, REF(input), REF(kernel),
        (conv_options){3, {depth_step, row_step, col_step}, valid_or_full, xcorr_or_conv, false}));
}

void THTensor_(conv2Dger)(THTensor *out, real beta, real alpha, THTensor *input, THTensor *kernel,
                          long row_step, long col_step, const char *valid_or_full,
                          const char *xcorr_or_conv)
{
    th_raise_if(
        convolve(GER, REF(out), &beta, &alpha, REF(input), REF(kernel),
                 (conv_options){2, {row_step, col_step}, valid_or_full, xcorr_or_conv, false}));
}

void THTensor_(conv3Dger)(THTensor *out, real beta, real alpha, THTensor *input, THTensor *kernel,
                          long depth_step, long row_step, long col_step, const char *valid_or_full,
                          const char *xcorr_or_conv)
{
    th_raise_if(convolve(
        GER, REF(out), &beta, &alpha, REF(input), REF(kernel),
        (conv_options){3, {depth_step, row_step, col_step}, valid_or_full, xcorr_or_conv, false}));
}

void THTensor_(conv2Dmv)(THTensor *out, real beta, real alpha, THTensor *input, THTensor *kernel,
                         long row_step, long col_step, const char *valid_or_full,
                         const char *xcorr_or_conv)
{
    th_raise_if(
        convolve(MV, REF(out), &beta, &alpha, REF(input), REF(kernel),
                 (conv_options){2, {row_step, col_step}, valid_or_full, xcorr_or_conv, false}));
}

void THTensor_(conv3Dmv)(THTensor *out, real beta, real alpha, THTensor *input, THTensor *kernel,
                         long depth_step, long row_step, long col_step, const char *valid_or_full,
                         const char *xcorr_or_conv)
{
    th_raise_if(convolve(
        MV, REF(out), &beta, &alpha, REF(input), REF(kernel),
        (conv_options){3, {depth_step, row_step, col_step}, valid_or_full, xcorr_or_conv, false}));
}

void THTensor_(conv2Dmm)(THTensor *out, real beta, real alpha, THTensor *input, THTensor *kernel,
                         long row_step, long col_step, const char *valid_or_full,
                         const char *xcorr_or_conv)
{
    th_raise_if(
        convolve(MM, REF(out), &beta, &alpha, REF(input), REF(kernel),
                 (conv_options){2, {row_step, col_step}, valid_or_full, xcorr_or_conv, false}));
}

void THTensor_(conv2DRevger)(THTensor *out, real beta, real alpha, THTensor *input,
                             THTensor *kernel, long row_step, long col_step)
{
    th_raise_if(convolve(GER, REF(out), &beta, &alpha, REF(input), REF(kernel),
                         (conv_options){2, {row_step, col_step}, .reverse = true}));
}

void THTensor_(conv3DRevger)(THTensor *out, real beta, real alpha, THTensor *input,
                             THTensor *kernel, long depth_step, long row_step, long col_step)
{
    th_raise_if(convolve(GER, REF(out), &beta, &alpha, REF(input), REF(kernel),
                         (conv_options){3, {depth_step, row_step, col_step}, .reverse = true}));
}

void THTensor_(conv2DRevgerm)(THTensor *out, real beta, real alpha, THTensor *input,
                              THTensor *kernel, long row_step, long col_step)
{
    th_raise_if(convolve(REVERSE_GERM, REF(out), &beta, &alpha, REF(input), REF(kernel),
                         (conv_options){2, {row_step, col_step}, .reverse = true}));
}

#define PLANE(input_depth, kernel_depth, step, ...)                                                \
    th_raise_if(add_plane(DTYPE, out, &alpha, input, (long[]){input_depth, in_rows, in_cols},      \
                          kernel, (long[]){kernel_depth, k_rows, k_cols},                          \
                          (conv_options){3, {step, row_step, col_step}, __VA_ARGS__}))

void THTensor_(validXCorr2Dptr)(real *out, real alpha, real *input, long in_rows, long in_cols,
                                real *kernel, long k_rows, long k_cols, long row_step,
                                long col_step)
{
    PLANE(1, 1, 1, "V", "X", false);
}

void THTensor_(validConv2Dptr)(real *out, real alpha, real *input, long in_rows, long in_cols,
                               real *kernel, long k_rows, long k_cols, long row_step, long col_step)
{
    PLANE(1, 1, 1, "V", "C", false);
}

void THTensor_(fullXCorr2Dptr)(real *out, real alpha, real *input, long in_rows, long in_cols,
                               real *kernel, long k_rows, long k_cols, long row_step, long col_step)
{
    PLANE(1, 1, 1, "F", "X", false);
}

void THTensor_(fullConv2Dptr)(real *out, real alpha, real *input, long in_rows, long in_cols,
                              real *kernel, long k_rows, long k_cols, long row_step, long col_step)
{
    PLANE(1, 1, 1, "F", "C", false);
}

void THTensor_(validXCorr3Dptr)(real *out, real alpha, real *input, long in_depth, long in_rows,
                                long in_cols, real *kernel, long k_depth, long k_rows, long k_cols,
                                long depth_step, long row_step, long col_step)
{
    PLANE(in_depth, k_depth, depth_step, "V", "X", false);
}

void THTensor_(validConv3Dptr)(real *out, real alpha, real *input, long in_depth, long in_rows,
                               long in_cols, real *kernel, long k_depth, long k_rows, long k_cols,
                               long depth_step, long row_step, long col_step)
{
    PLANE(in_depth, k_depth, depth_step, "V", "C", false);
}

void THTensor_(fullXCorr3Dptr)(real *out, real alpha, real *input, long in_depth, long in_rows,
                               long in_cols, real *kernel, long k_depth, long k_rows, long k_cols,
                               long depth_step, long row_step, long col_step)
{
    PLANE(in_depth, k_depth, depth_step, "F", "X", false);
}

void THTensor_(fullConv3Dptr)(real *out, real alpha, real *input, long in_depth, long in_rows,
                              long in_cols, real *kernel, long k_depth, long k_rows, long k_cols,
                              long depth_step, long row_step, long col_step)
{
    PLANE(in_depth, k_depth, depth_step, "F", "C", false);
}

void THTensor_(validXCorr2DRevptr)(real *out, real alpha, real *input, long in_rows, long in_cols,
                                   real *kernel, long k_rows, long k_cols, long row_step,
                                   long col_step)
{
    PLANE(1, 1, 1, .reverse = true);
}

void THTensor_(validXCorr3DRevptr)(real *out, real alpha, real *input, long in_depth, long in_rows,
                                   long in_cols, real *kernel, long k_depth, long k_rows,
                                   long k_cols, long depth_step, long row_step, long col_step)
{
    PLANE(in_depth, k_depth, depth_step, .reverse = true);
}
