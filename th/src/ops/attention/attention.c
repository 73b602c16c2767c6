/* A block of keys is transposed once, and then meets one band of queries after another. */
#include "ops/attention/attention.h"

#include "core/blocking.h"
#include "ops/attention/kernels/softmax.h"
#include "ops/copy/kernels/transpose.h"
#include "simd/dot_products.h"
#include "simd/microkernel.h"

enum {
    BLOCK_KEYS = 256,
    BAND_QUERIES = TH_GEMM_ROWS,
    TASK_QUERIES = 16 * BAND_QUERIES, /* in the forward pass; the backward one takes a whole head */
    MAX_DOT_QUERIES = 4,              /* too few to pay for transposing the keys */
};

typedef struct {
    const th_attention_args *args;
    th_dtype dtype;
    long size; /* of an element */
    long heads, queries, keys, width, value_width;
    long band_queries, task_queries;
    long pitch; /* the bytes between the rows of every buffer, which has a column for each key */
} plan;

/* One matrix of each operand, and a thread's buffers. */
typedef struct {
    const plan *plan;
    th_rows operands[TH_ATTENTION_OPERANDS];
    th_rows scores, transposed_keys, slopes, transposed_values;
} head;

static long size_from_end(const th_view *view, int back)
{
    return view->dim[view->rank - back].size;
}

static plan plan_for(const th_attention_args *args)
{
    const th_view *query = args->operands[TH_QUERY], *value = args->operands[TH_VALUE];
    plan plan = {args,
                 query->dtype,
                 .size = th_item_size(query->dtype),
                 .queries = size_from_end(query, 2),
                 .width = size_from_end(query, 1),
                 .keys = size_from_end(value, 2),
                 .value_width = size_from_end(value, 1)};
    plan.heads = th_view_count(args->operands[TH_OUTPUT]) / (plan.queries * plan.value_width);
    plan.band_queries = th_min(plan.queries, BAND_QUERIES);
    plan.pitch = th_odd_pitch(th_min(plan.keys, BLOCK_KEYS) * plan.size);
    return plan;
}

/* In the pool's unit, in which a score costs what several multiplications do. */
static long work_of(const plan *plan)
{
    long each = ((plan->width + plan->value_width) / 8 + 4) * plan->size;
    return th_work(th_work(plan->heads * (plan->queries + 8), plan->keys), each);
}

static th_rows rows_from(th_rows matrix, long row)
{
    return (th_rows){matrix.data + row * matrix.step, matrix.step};
}

static head locate_head(const plan *plan, char *scratch, long index)
{
    const th_view *const *views = plan->args->operands, *output = views[TH_OUTPUT];
    head head = {.plan = plan, .scores = {scratch, plan->pitch}};
    for (int i = 0; i < TH_ATTENTION_OPERANDS; i++)
        if (views[i]) {
            th_dim rows = views[i]->dim[views[i]->rank - 2];
            long step = rows.size > 1 ? rows.stride * th_item_size(views[i]->dtype) : 0;
            head.operands[i] = (th_rows){th_view_data(views[i]), step};
        }
    for (int back = 3; index > 0; back++) {
        long size = size_from_end(output, back), position = index % size;
        index /= size;
        for (int i = 0; i < TH_ATTENTION_OPERANDS; i++)
            if (views[i] && back <= views[i]->rank) {
                th_dim dim = views[i]->dim[views[i]->rank - back];
                long own = dim.size == size ? position : position / (size / dim.size);
                head.operands[i].data += own * dim.stride * th_item_size(views[i]->dtype);
            }
    }
    head.transposed_keys = rows_from(head.scores, plan->band_queries);
    if (views[TH_OUTPUT_GRADIENT]) {
        head.slopes = rows_from(head.transposed_keys, plan->width);
        head.transposed_values = rows_from(head.slopes, plan->band_queries);
    }
    return head;
}

static long keys_seen_by(const plan *plan, long queries)
{
    return plan->args->is_causal ? th_min(plan->keys, queries) : plan->keys;
}

/* c[m x n] (+)= a * b, where `a` is m x k, or else is k x m and `transposes`. */
static void multiply(const plan *plan, th_rows c, bool accumulate, th_rows a, bool transposes,
                     th_rows b, long m, long n, long k)
{
    int shift = __builtin_ctzl(plan->size);
    th_gemm gemm = {.m = m,
                    .n = n,
                    .k = k,
                    .a = a.data,
                    .a_row = transposes ? 1 : a.step >> shift,
                    .a_column = transposes ? a.step >> shift : 1,
                    .b = b.data,
                    .b_row = b.step >> shift,
                    .c = c.data,
                    .c_row = c.step >> shift,
                    .accumulate = accumulate};
    TH_WIDEST(th_gemm_block)(plan->dtype, &gemm);
}

/* A block of keys or of values, as the right factor of products with a row for each query. */
typedef struct {
    th_rows rows; /* transposed, unless there are few queries */
    long width;
} key_block;

static key_block prepare_block(const plan *plan, th_rows buffer, th_rows rows, long count,
                               long width)
{
    if (plan->queries <= MAX_DOT_QUERIES)
        return (key_block){rows, width};
    th_transposition block = {buffer.data, buffer.step, rows.data, rows.step, width, count};
    TH_BEST(th_transpose)(plan->size, &block, 0);
    return (key_block){buffer, width};
}

static void multiply_by_block(const plan *plan, th_rows result, th_rows left, key_block right,
                              long m, long n)
{
    if (plan->queries > MAX_DOT_QUERIES) {
        multiply(plan, result, false, left, false, right.rows, m, n, right.width);
        return;
    }
    th_dot_products_args args = {.dtype = plan->dtype,
                                 .m = m,
                                 .n = n,
                                 .k = right.width,
                                 .result = result.data,
                                 .result_stride = result.step / plan->size,
                                 .input = left.data,
                                 .input_stride = left.step / plan->size,
                                 .weight = right.rows.data,
                                 .weight_stride = right.rows.step / plan->size};
    TH_WIDEST(th_dot_products)(&args);
}

/* Part of an operand that has a column for each key, and may be missing. */
static th_rows part_of(const head *head, int operand, long query, long key)
{
    const th_view *view = head->plan->args->operands[operand];
    if (!view)
        return (th_rows){0};
    th_rows part = rows_from(head->operands[operand], query);
    part.data += key * th_item_size(view->dtype);
    return part;
}

/* Multiplies the band from `query` up to `end` with the block from `key`, and describes that. */
static th_score_block score_band(const head *head, key_block keys, long query, long end, long key)
{
    const plan *plan = head->plan;
    const th_attention_args *args = plan->args;
    long queries = th_min(plan->band_queries, end - query);
    th_score_block block = {
        .dtype = plan->dtype,
        .queries = queries,
        .keys = th_min(BLOCK_KEYS, keys_seen_by(plan, query + queries) - key),
        .value_width = plan->value_width,
        .diagonal = args->is_causal ? query - key : BLOCK_KEYS,
        .has_earlier_keys = key > 0,
        .has_boolean_mask = args->operands[TH_MASK] && args->operands[TH_MASK]->dtype == TH_Bool,
        .scale = args->scale,
        .kept_scale = args->kept_scale,
        .scores = head->scores,
        .mask = part_of(head, TH_MASK, query, key),
        .kept = part_of(head, TH_KEPT, query, key),
        .statistics = rows_from(head->operands[TH_STATISTICS], query),
        .output = rows_from(head->operands[TH_OUTPUT], query),
    };
    multiply_by_block(plan, block.scores, rows_from(head->operands[TH_QUERY], query), keys, queries,
                      block.keys);
    return block;
}

/* The start of the first band that sees `key`. */
static long first_query(const plan *plan, long key)
{
    return plan->args->is_causal ? key - key % plan->band_queries : 0;
}

static void attend(const head *head, long begin, long end)
{
    const plan *plan = head->plan;
    for (long key = 0, seen = keys_seen_by(plan, end); key < seen; key += BLOCK_KEYS) {
        key_block keys =
            prepare_block(plan, head->transposed_keys, rows_from(head->operands[TH_KEY], key),
                          th_min(BLOCK_KEYS, seen - key), plan->width);
        th_rows values = rows_from(head->operands[TH_VALUE], key);
        for (long query = th_max(begin, first_query(plan, key)); query < end;
             query += plan->band_queries) {
            th_score_block block = score_band(head, keys, query, end, key);
            TH_WIDEST(th_softmax_step)(&block);
            multiply(plan, block.output, key > 0, block.scores, false, values, block.queries,
                     plan->value_width, block.keys);
        }
    }
}

static void forward_tasks(void *context, char *scratch, long begin, long end)
{
    const plan *plan = context;
    long parts = th_ceil_div(plan->queries, plan->task_queries);
    for (long task = begin; task < end; task++) {
        head head = locate_head(plan, scratch, task / parts);
        /* The last queries come first, since under a causal mask they take longest. */
        long first = (parts - 1 - task % parts) * plan->task_queries;
        attend(&head, first, th_min(first + plan->task_queries, plan->queries));
    }
}

th_status th_attention(const th_attention_args *args)
{
    plan plan = plan_for(args);
    /* The bands are always the same, so the parts may follow the thread count. */
    long parts = th_max(th_ceil_div(plan.queries, TASK_QUERIES), th_thread_count() / plan.heads);
    plan.task_queries = th_part_size(plan.queries, parts, BAND_QUERIES);
    long tasks = plan.heads * th_ceil_div(plan.queries, plan.task_queries);
    long bytes = (plan.band_queries + plan.width) * plan.pitch;
    return th_parallel_with_scratch(tasks, work_of(&plan), bytes, forward_tasks, &plan);
}

static void clear(const plan *plan, th_rows matrix, long rows, long width)
{
    for (long row = 0; row < rows; row++)
        memset(rows_from(matrix, row).data, 0, width * plan->size);
}

static void differentiate_block(const head *head, long key, long count)
{
    const plan *plan = head->plan;
    const th_rows *operands = head->operands;
    th_rows key_rows = rows_from(operands[TH_KEY], key);
    key_block keys = prepare_block(plan, head->transposed_keys, key_rows, count, plan->width);
    key_block values = prepare_block(plan, head->transposed_values,
                                     rows_from(operands[TH_VALUE], key), count, plan->value_width);
    for (long query = first_query(plan, key); query < plan->queries; query += plan->band_queries) {
        th_score_block block = score_band(head, keys, query, plan->queries, key);
        block.slopes = head->slopes;
        block.output_gradient = rows_from(operands[TH_OUTPUT_GRADIENT], query);
        multiply_by_block(plan, block.slopes, block.output_gradient, values, block.queries,
                          block.keys);
        TH_WIDEST(th_softmax_step_backward)(&block);
        multiply(plan, rows_from(operands[TH_VALUE_GRADIENT], key), true, block.scores, true,
                 block.output_gradient, block.keys, plan->value_width, block.queries);
        multiply(plan, rows_from(operands[TH_KEY_GRADIENT], key), true, block.slopes, true,
                 rows_from(operands[TH_QUERY], query), block.keys, plan->width, block.queries);
        multiply(plan, rows_from(operands[TH_QUERY_GRADIENT], query), key > 0, block.slopes, false,
                 key_rows, block.queries, plan->width, block.keys);
    }
}

static void backward_tasks(void *context, char *scratch, long begin, long end)
{
    const plan *plan = context;
    for (long task = begin; task < end; task++) {
        head head = locate_head(plan, scratch, task);
        clear(plan, head.operands[TH_KEY_GRADIENT], plan->keys, plan->width);
        clear(plan, head.operands[TH_VALUE_GRADIENT], plan->keys, plan->value_width);
        for (long key = 0, seen = keys_seen_by(plan, plan->queries); key < seen; key += BLOCK_KEYS)
            differentiate_block(&head, key, th_min(BLOCK_KEYS, seen - key));
    }
}

th_status th_attention_backward(const th_attention_args *args)
{
    plan plan = plan_for(args);
    if (plan.queries > BLOCK_KEYS) /* each band adds to the gradients of a whole block */
        plan.band_queries *= 2;
    long bytes = (2 * plan.band_queries + plan.width + plan.value_width) * plan.pitch;
    return th_parallel_with_scratch(plan.heads, th_work(work_of(&plan), 2), bytes, backward_tasks,
                                    &plan);
}
