/* Times Torch7's entry points beside the engine calls that do their work, in turns, after the
 * tiny calls of legacy_tiny.c. */
#include <TH/TH.h>

#include "legacy_timing.h"
#include "ops/copy/copy.h"
#include "ops/index/index_ops.h"
#include "ops/index/masked.h"
#include "ops/linalg/lapack.h"
#include "ops/linalg/matmul.h"
#include "ops/pointwise/pointwise.h"
#include "ops/reduce/reduce.h"
#include "ops/reduce/scan.h"
#include "ops/sort/sort.h"

#define F(name) THFloatTensor_##name

enum { LARGE = 1000, TINY = 4, ROUNDS = 25 };

typedef struct {
    THFloatTensor *a, *b, *out, *line;
    THLongTensor *places, *line_places, *rows;
    THByteTensor *mask;
    struct {
        th_view a, b, out, line, places, line_places, rows, mask;
    } views;
} operands;

static void prepare(operands *o, long side, THGenerator *rng)
{
#define MAKE(name, Type, ...)                                                                      \
    o->name = TH##Type##Tensor_newWithSize##__VA_ARGS__;                                           \
    th_tensor_read(&o->views.name, (th_ref){(th_tensor *)o->name, TH_##Type})
    MAKE(a, Float, 2d(side, side));
    MAKE(b, Float, 2d(side, side));
    MAKE(out, Float, 2d(side, side));
    MAKE(line, Float, 1d(side));
    MAKE(places, Long, 2d(side, side));
    MAKE(line_places, Long, 1d(side));
    MAKE(rows, Long, 1d(side));
    MAKE(mask, Byte, 2d(side, side));
    F(uniform)(o->a, rng, 0, 1);
    F(uniform)(o->b, rng, 0, 1);
    THLongTensor_clampedRandom(o->rows, rng, 1, side + 1);
    THByteTensor_bernoulli(o->mask, rng, 0.5);
}

static void map(const th_op *op, const operands *o)
{
    th_view shape;
    th_pointwise call = {op, TH_Float, .inputs = {&o->views.a, &o->views.b}};
    th_pointwise_describe(&shape, &call);
    th_pointwise_run(&o->views.out, &call);
}

static void invert(const operands *o)
{
    th_plan plan;
    th_plan_copy(&plan, &o->views.out, &o->views.a);
    th_plan_run(&plan);
    th_lapack_run(&(th_lapack_job){.routine = TH_INVERSE, .operands = {&o->views.out}});
}

#define ROW(name, legacy, engine)                                                                  \
    do {                                                                                           \
        double ours = INFINITY, bare = INFINITY, each = INFINITY;                                  \
        for (int round = 0; round < ROUNDS; round++) {                                             \
            operands *o = &large;                                                                  \
            TIME(ours, 3, legacy);                                                                 \
            TIME(bare, 3, engine);                                                                 \
            o = &tiny;                                                                             \
            TIME(each, 1000, legacy);                                                              \
        }                                                                                          \
        printf("%-12s %9.0f us %9.0f us %6.2f %9.0f ns\n", name, ours * 1e6, bare * 1e6,           \
               ours / bare, each * 1e9);                                                           \
    } while (0)

static void compare(THGenerator *rng)
{
    static operands large, tiny;
    prepare(&large, LARGE, rng);
    prepare(&tiny, TINY, rng);
    th_op mul, exp;
    th_find_op(&mul, "mul");
    th_find_op(&exp, "exp");
    const bool rows[] = {true, false}, columns[] = {false, true};
    const th_element one = {.floating = 1};
#define V(name) (&o->views.name)

    printf("%-12s %12s %12s %6s %12s\n", "", "1000 x 1000", "engine", "ratio", "4 x 4");
    ROW("cmul", F(cmul)(o->out, o->a, o->b), map(&mul, o));
    ROW("exp", F(exp)(o->out, o->a), map(&exp, o));
    ROW("sum", F(sum)(o->line, o->a, 0, 0),
        th_reduce_as(TH_Double, TH_REDUCE_SUM, 0, V(line), NULL, V(a), rows));
    ROW("max", F(max)(o->line, o->line_places, o->a, 1, 0),
        th_reduce(TH_REDUCE_MAX, 0, V(line), V(line_places), V(a), columns));
    ROW("cumsum", F(cumsum)(o->out, o->a, 1), th_scan_any_device(V(out), V(a), 1, false));
    ROW("sort", F(sort)(o->out, o->places, o->a, 1, 0),
        th_sort(&(th_sort_operands){V(out), V(places), V(a), 1}, false));
    ROW("indexSelect", F(indexSelect)(o->out, o->a, 0, o->rows),
        th_index_select(V(out), V(a), (th_index){.counting = TH_ONE_BASED, .view = V(rows)},
                        TH_FOR_READING));
    ROW("maskedFill", F(maskedFill)(o->out, o->mask, 1),
        th_masked_fill(V(out), V(mask), &(float){1}, TH_ANY_MASK));
    ROW("addmm", F(addmm)(o->out, 1, o->b, 1, o->a, o->b),
        th_matmul(V(out), &(th_matmul_args){V(a), V(b), V(b), one, one, false}));
    ROW("getri", F(getri)(o->out, o->a), invert(o));
}

/* These have no other caller, so the rate is what there is to show. */
static void measure_rates(THGenerator *rng)
{
    THFloatTensor *out = F(new)(), *image = F(newWithSize2d)(1000, 1000);
    THFloatTensor *planes = F(newWithSize3d)(32, 56, 56), *bank = F(newWithSize4d)(64, 32, 3, 3);
    THFloatTensor *kernel = F(newWithSize2d)(7, 7);
    THFloatTensor *all[] = {image, planes, bank, kernel};
    for (int i = 0; i < 4; i++)
        F(uniform)(all[i], rng, 0, 1);
#define RATE(name, terms, call)                                                                    \
    do {                                                                                           \
        double best = INFINITY;                                                                    \
        for (int round = 0; round < ROUNDS; round++)                                               \
            TIME(best, 1, call);                                                                   \
        printf("%-44s %7.0f us %6.1f G terms/s\n", name, best * 1e6,                               \
               F(nElement)(out) * (terms) / best * 1e-9);                                          \
    } while (0)
    RATE("conv2Dmul, 1000 x 1000 with 7 x 7", 49,
         F(conv2Dmul)(out, 0, 1, image, kernel, 1, 1, "V", "C"));
    RATE("the same, with steps of 2", 49, F(conv2Dmul)(out, 0, 1, image, kernel, 2, 2, "V", "C"));
    RATE("conv2Dmv, 32 x 56 x 56 with 64 x 32 x 3 x 3", 288,
         F(conv2Dmv)(out, 0, 1, planes, bank, 1, 1, "V", "X"));
    RATE("match, 1000 x 1000", 1000, F(match)(out, image, image, 1));
}

/* With any argument, it stops after the tiny calls. */
int main(int count, char **arguments)
{
    (void)arguments;
    time_tiny_calls();
    if (count > 1)
        return 0;
    THGenerator *rng = THGenerator_new();
    THRandom_manualSeed(rng, 0);
    for (int threads = 1; threads <= 2; threads++) {
        THSetNumThreads(threads);
        printf("threads: %d\n", threads);
        compare(rng);
        measure_rates(rng);
    }
}
