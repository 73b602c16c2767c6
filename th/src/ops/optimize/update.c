#include "ops/optimize/update.h"

#include "core/parallel.h"

/* Threads take whole batches, so that they seldom write to one cache line. */
enum { BATCH = 1024 };

int th_find_update_rule(const char *name, int *buffers)
{
#define ROW(name, buffers) {#name, buffers},
    static const struct {
        const char *name;
        int buffers;
    } rules[] = {TH_FOR_EACH_UPDATE_RULE(ROW)};
    for (int i = 0; i < (int)(sizeof rules / sizeof *rules); i++)
        if (strcmp(name, rules[i].name) == 0) {
            *buffers = rules[i].buffers;
            return i;
        }
    return -1;
}

static bool have_same_strides(const th_view *a, const th_view *b)
{
    for (int d = 0; d < a->rank; d++)
        if (a->dim[d].size > 1 && a->dim[d].stride != b->dim[d].stride)
            return false;
    return true;
}

static bool is_dense(const th_view *view)
{
    if (th_view_is_contiguous(view))
        return true;
    th_view packed;
    th_view_copy(&packed, view);
    return th_view_pack_in_order(&packed) == TH_OK && have_same_strides(view, &packed);
}

bool th_can_update_directly(const th_view *views, int count)
{
    th_dtype dtype = th_to_real(views->dtype);
    long bytes = th_view_count(views) * th_item_size(views->dtype);
    if (bytes == 0)
        return true;
    if ((dtype != TH_Float && dtype != TH_Double) || !is_dense(views))
        return false;
    for (int i = 0; i < count; i++) {
        long distance = (uintptr_t)th_view_data(&views[i]) - (uintptr_t)th_view_data(views);
        if (!th_view_is_aligned(&views[i]) || !have_same_strides(views, &views[i]) ||
            (i > 0 && -bytes < distance && distance < bytes))
            return false;
    }
    return true;
}

typedef struct {
    const th_update *update;
    th_dtype dtype;
    long length;
    char *operands[2 + TH_MAX_UPDATE_BUFFERS];
} job;

static void update_batches(void *context, long begin, long end)
{
    const job *job = context;
    TH_BEST(th_update_range)(job->update, job->dtype, job->operands, begin * BATCH,
                             th_min(end * BATCH, job->length));
}

void th_apply_update(const th_update *update, const th_view *views, int count)
{
    long length = th_view_count(views) * (th_is_complex(views->dtype) ? 2 : 1);
    if (length == 0)
        return;
    job job = {update, th_to_real(views->dtype), length, {NULL}};
    for (int i = 0; i < count; i++)
        job.operands[i] = th_view_data(&views[i]);
    th_parallel_for(th_ceil_div(length, BATCH), th_work(length, count * th_item_size(job.dtype)),
                    update_batches, &job);
}
