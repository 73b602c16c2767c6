/* THTensorConv.h: untyped adapters here, casts in generic/tensor_conv.h. */
#include "ops/conv/convolution.h"

#include "legacy/pointwise.h"
#include "legacy/typed.h"

/* How the planes (channels) of the operands pair up. A letter says what each leading dimension is:
 * the outer or the inner one of the result, or the one that is summed over. */
typedef struct {
    const char *input, *kernel;
} plane_roles;

static const plane_roles MUL = {"", ""}, CMUL = {"o", "o"}, GER = {"i", "o"}, MV = {"+", "o+"},
                         MM = {"o+", "i+"}, REVERSE_GERM = {"+i", "+o"};

typedef struct {
    int rank; /* of the spatial dimensions */
    long steps[3];
    const char *extent, *direction; /* "V" or "F", and "X" or "C"; unused if `reverse` */
    bool reverse;
} conv_options;

static int role_of(char letter)
{
    return letter == 'o' ? TH_OUTER : letter == 'i' ? TH_INNER : TH_PLANES;
}

/* Puts the dimensions where the engine wants them; its result has none for the planes. */
static void arrange(th_view *view, const char *roles, int space)
{
    th_dim own[TH_CONVOLUTION_RANK];
    int leading = strlen(roles), rank = view->rank;
    memcpy(own, view->dim, rank * sizeof *own);
    view->rank = space + 3;
    for (int d = 0; d < view->rank; d++)
        view->dim[d] = (th_dim){1, 0};
    for (int d = 0; d < rank; d++)
        view->dim[d < leading ? role_of(roles[d]) : view->rank - rank + d] = own[d];
}

static th_status read_options(th_convolution *work, const conv_options *options)
{
    int argument = 5;
    for (int d = 0; d < 3; d++) {
        int own = d - (3 - options->rank);
        work->strides[d] = own < 0 ? 1 : options->steps[own];
        if (work->strides[d] < 1)
            return th_fail_argument(argument, TH_EVALUE, "a step must be at least 1, got %ld",
                                    work->strides[d]);
        argument += own >= 0;
    }
    work->mode = TH_DILATED;
    if (options->reverse)
        return TH_OK;
    const char *extent = options->extent ? options->extent : "(null)";
    const char *direction = options->direction ? options->direction : "(null)";
    if (*extent != 'V' && *extent != 'F')
        return th_fail_argument(argument, TH_EVALUE, "expected V or F, got '%.20s'", extent);
    if (*direction != 'X' && *direction != 'C')
        return th_fail_argument(argument, TH_EVALUE, "expected X or C, got '%.20s'", direction);
    work->mode = *extent == 'V' ? TH_VALID : TH_FULL;
    work->flipped = (*extent == 'V') == (*direction == 'C');
    return TH_OK;
}

static th_status convolve(plane_roles dims, th_ref self, const void *beta, const void *alpha,
                          th_ref x, th_ref k, conv_options options)
{
    th_view input, kernel, shape;
    th_convolution work = {&input, &kernel, .alpha = alpha};
    TH_TRY(legacy_read_ranked(&input, x, strlen(dims.input) + options.rank, "the input", 3));
    TH_TRY(legacy_read_ranked(&kernel, k, strlen(dims.kernel) + options.rank, "the kernel", 4));
    TH_TRY(read_options(&work, &options));
    arrange(&input, dims.input, TH_SPATIAL);
    arrange(&kernel, dims.kernel, TH_SPATIAL);

    long sizes[5], space[3];
    char roles[3] = "";
    int rank = 0;
    for (const char *letter = "oi+"; *letter; letter++) {
        bool ours = strchr(dims.input, *letter), theirs = strchr(dims.kernel, *letter);
        long planes = input.dim[role_of(*letter)].size, kernels = kernel.dim[role_of(*letter)].size;
        if (ours && theirs && planes != kernels)
            return th_fail_argument(2, TH_EVALUE, "the input has %ld planes, but the kernel %ld",
                                    planes, kernels);
        if ((ours || theirs) && *letter != '+') {
            roles[rank] = *letter;
            sizes[rank++] = th_max(planes, kernels);
        }
    }
    TH_TRY(th_in_argument(2, th_convolution_sizes(space, &work)));
    memcpy(sizes + rank, space + 3 - options.rank, options.rank * sizeof *sizes);
    legacy_sized(&shape, self.dtype, rank + options.rank, sizes);

    /* The output's elements count only if it had as many before. */
    th_view dst;
    LEGACY_OUTPUT(out);
    LEGACY_TEMPORARY(terms);
    TH_TRY(legacy_prepare_output(&out, self, &shape, LEGACY_OVERLAP_OK, NULL));
    TH_TRY(th_tensor_read_fields(&dst, self));
    if (out.has_overlap)
        TH_TRY(legacy_allocate_like(&terms, &shape));
    else if (th_view_count(&dst) == th_view_count(&shape) && th_load_double(self.dtype, beta) != 0)
        work.beta = beta;
    th_view_copy(&dst, out.has_overlap ? &terms.view : &out.view);
    arrange(&dst, roles, TH_PLANES);
    TH_TRY(th_convolve(&dst, &work));
    if (out.has_overlap)
        TH_TRY(legacy_add_beta(&out.view, &terms.view, beta, &out.view));
    return legacy_commit_output(&out);
}

/* One dense plane, whose dimensions follow `leading` of size 1. */
static th_status wrap_plane(th_view *view, th_storage *storage, th_dtype dtype, const void *data,
                            const long *space, int leading)
{
    long sizes[] = {1, 1, 1, space[0], space[1], space[2]};
    ptrdiff_t extent;
    legacy_sized(view, dtype, leading + 3, sizes + 3 - leading);
    TH_TRY(th_view_measure(view, &extent));
    if (!data || extent == 0)
        return th_fail(TH_EVALUE, "got %s for a plane of size %ld x %ld x %ld",
                       data ? "no elements" : "NULL", space[0], space[1], space[2]);
    *storage = th_storage_wrap(data, extent);
    view->storage = storage;
    return TH_OK;
}

static th_status add_plane(th_dtype dtype, void *out, const void *alpha, const void *x,
                           const long *x_sizes, const void *k, const long *k_sizes,
                           conv_options options)
{
    th_view input, kernel, dst;
    th_storage storages[3];
    th_element one;
    th_convert_element(dtype, &one, TH_Long, &(long){1});
    th_convolution work = {&input, &kernel, .alpha = alpha, .beta = &one};
    long sizes[3];
    TH_TRY(th_in_argument(TH_NO_ARGUMENT, read_options(&work, &options)));
    TH_TRY(wrap_plane(&input, &storages[0], dtype, x, x_sizes, TH_SPATIAL));
    TH_TRY(wrap_plane(&kernel, &storages[1], dtype, k, k_sizes, TH_SPATIAL));
    TH_TRY(th_convolution_sizes(sizes, &work));
    TH_TRY(wrap_plane(&dst, &storages[2], dtype, out, sizes, TH_PLANES));
    TH_TRY(th_convolve(&dst, &work));
    th_track_write(&dst);
    return TH_OK;
}

#define TH_GENERIC_FILE "legacy/generic/tensor_conv.h"
#include <TH/THGenerateAllTypes.h>
