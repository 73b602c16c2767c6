/* Runs one group of Torch7's calls on a thread with a small stack: main GROUP KILOBYTES. Each group
 * takes tiny, cached and large operands, contiguous and transposed, since their paths differ. */
#include <TH/TH.h>
#include <pthread.h>
#include <stdatomic.h>

#define F(name) THFloatTensor_##name
#define D(name) THDoubleTensor_##name

static THGenerator *rng;
static THFloatTensor *x, *y, *out, *other;
static THLongTensor *indices;
static long side;

static void copies(void)
{
    THDoubleTensor *wide = D(newWithSize2d)(side, side);
    THHalfTensor *narrow = THHalfTensor_newWithSize2d(side, side);
    D(copyFloat)(wide, x);
    THHalfTensor_copyFloat(narrow, x);
    F(copy)(y, x);
    F(copy)(x, F(newTranspose)(x, 0, 1));
    F(cat)(out, x, y, 1);
    F(tril)(out, x, 0);
    F(diag)(out, F(newSelect)(x, 0, 0), 1);
    F(range)(out, 1, side * side, 1);
    F(fill)(x, 1);
}

static void pointwise(void)
{
    F(cadd)(out, x, 2, y);
    F(addcdiv)(out, x, 2, y, x);
    F(exp)(out, x);
    F(cpow)(x, x, F(newTranspose)(x, 0, 1));
    F(ltTensor)(THByteTensor_new(), x, y);
    F(cmul)(out, F(newWithStorage1d)(y->storage, 0, side * side, 1), x);
    F(equal)(x, y);
}

static void reductions(void)
{
    for (int dim = 0; dim < 2; dim++) {
        F(sum)(out, x, dim, 1);
        F(std)(out, x, dim, 0, 1);
        F(norm)(out, x, 3, dim, 1);
        F(max)(out, indices, x, dim, 1);
        F(cumsum)(out, x, dim);
        F(renorm)(out, x, 2, dim, 1);
    }
    F(varall)(x, 0);
    F(dist)(x, y, 2);
}

static void sorting(void)
{
    THShortTensor *small = THShortTensor_newWithSize1d(side * side);
    THShortTensor_cappedRandom(small, rng, 100);
    THShortTensor_sort(THShortTensor_new(), indices, small, 0, 0);
    F(sort)(out, indices, x, 0, 1);
    F(topk)(out, indices, x, 2, 1, 1, 1);
    F(median)(out, indices, x, 0, 1);
    F(mode)(out, indices, x, 1, 1);
    F(medianall)(x);
    F(histc)(out, x, 10, 0, 1);
}

static void indexing(void)
{
    THByteTensor *mask = THByteTensor_new();
    THLongTensor *rows = THLongTensor_new();
    THLongTensor_range(rows, side, 1, -1);
    THLongTensor_resize2d(indices, side, side);
    THLongTensor_clampedRandom(indices, rng, 1, side + 1);
    for (int dim = 0; dim < 2; dim++) {
        F(indexSelect)(out, x, dim, rows);
        F(indexAdd)(x, dim, rows, x);
        F(indexCopy)(y, dim, rows, x);
        F(gather)(x, x, dim, indices);
        F(scatterAdd)(x, dim, indices, x);
    }
    F(ltTensor)(mask, x, y);
    F(maskedSelect)(out, x, mask);
    F(maskedCopy)(x, mask, x);
    F(maskedFill)(x, mask, 0);
    F(nonzero)(indices, x);
}

static void sampling(void)
{
    F(normal)(x, rng, 0, 1);
    F(bernoulli_FloatTensor)(x, rng, y);
    F(randperm)(out, rng, side * side);
    F(multinomial)(indices, rng, y, 2, 0);
}

static void matmul(void)
{
    THFloatTensor *row = F(newSelect)(x, 0, 0), *a = F(newClone)(x);
    THLongTensor_resize2d(indices, side < 300 ? side : 300, side < 300 ? side : 300);
    THLongTensor_fill(indices, 1);
    THLongTensor_addmm(THLongTensor_new(), 1, indices, 1, indices, indices);
    F(addmm)(out, 1, x, 1, x, y);
    F(addmm)(x, 1, y, 1, x, x);
    F(addmv)(out, 1, row, 1, x, row);
    F(addr)(out, 1, x, 1, row, row);
    F(dot)(x, y);
    THFloatBlas_gemm('t', 'n', side, side, side, 1, F(data)(a), side, F(data)(y), side, 1,
                     F(data)(a), side);
}

static void lapack(void)
{
    THDoubleTensor *a = D(newWithSize2d)(side, side), *definite = D(new)();
    THDoubleTensor *u = D(new)(), *s = D(new)(), *v = D(new)();
    D(copyFloat)(a, x);
    D(eye)(definite, side, side);
    D(addmm)(definite, 1, definite, 1, a, D(newTranspose)(a, 0, 1));
    D(gesv)(u, v, a, definite);
    D(getri)(u, definite);
    D(potrf)(u, definite, "U");
    D(gels)(u, v, a, definite);
    D(qr)(u, v, a);
    D(syev)(s, v, definite, "V", "U");
    D(geev)(s, v, a, "V");
    D(gesvd)(u, s, v, a, "A");
    F(unsqueeze1d)(other, x, 0);
    F(btrifact)(out, THIntTensor_new(), THIntTensor_new(), 1, other);
}

static void factor(int rows, int columns)
{
    double *a = malloc(sizeof *a * rows * columns);
    int *pivots = malloc(sizeof *pivots * rows), info;
    unsigned seed = 1;
    for (int i = 0; i < rows * columns; i++)
        a[i] = rand_r(&seed);
    THDoubleLapack_getrf(rows, columns, a, rows, pivots, &info);
    free(a);
    free(pivots);
}

static void *factor_squares(void *left)
{
    for (; *(atomic_int *)left > 0; --*(atomic_int *)left)
        factor(300, 300);
    return NULL;
}

/* While another caller has OpenBLAS's threads on, even a thin matrix takes its recursive LU. */
static void thin_lu(void)
{
    atomic_int left = 3;
    pthread_t thread;
    if (pthread_create(&thread, NULL, factor_squares, &left) != 0)
        exit(1);
    while (left > 0)
        factor(400, 60);
    pthread_join(thread, NULL);
}

static void convolutions(void)
{
    THFloatTensor *kernel = F(newNarrow)(F(newNarrow)(y, 0, 0, 3), 1, 0, 3);
    F(conv2Dmul)(out, 0, 1, x, kernel, 1, 1, "V", "X");
    F(conv2Dmul)(out, 0, 1, x, kernel, 2, 3, "F", "C");
    F(unsqueeze1d)(other, x, 0);
    F(unsqueeze1d)(kernel, NULL, 0);
    F(conv2DRevger)(out, 0, 1, other, kernel, 1, 1);
}

static void files(void)
{
    THFile *both[] = {THDiskFile_new("numbers", "rw", 0), THMemoryFile_new("rw")};
    THDiskFile_bigEndianEncoding(both[0]);
    THFile_binary(both[0]);
    for (int i = 0; i < 2; i++) {
        THFile_writeFloatRaw(both[i], F(data)(x), side);
        THFile_seek(both[i], 0);
        THFile_readFloatRaw(both[i], F(data)(y), side);
        THFile_free(both[i]);
    }
    THFloatStorage_free(THFloatStorage_newWithMapping("numbers", 0, 0));
}

static const struct group {
    const char *name;
    void (*run)(void);
    long largest_side;
} groups[] = {
#define GROUP(name, largest_side) {#name, name, largest_side}
    GROUP(copies, 2048),       GROUP(pointwise, 2048), GROUP(reductions, 2048), GROUP(sorting, 700),
    GROUP(indexing, 700),      GROUP(sampling, 700),   GROUP(matmul, 700),      GROUP(lapack, 210),
    GROUP(convolutions, 2048), GROUP(files, 700),      GROUP(thin_lu, 5),
};

static void *run_group(void *chosen)
{
    const struct group *group = chosen;
    const long sides[] = {5, 96, group->largest_side};
    for (int i = 0; i < 6; i++) {
        side = sides[i / 2];
        x = F(newWithSize2d)(side, side), y = F(newWithSize2d)(side, side);
        out = F(new)(), other = F(new)(), indices = THLongTensor_new();
        F(uniform)(x, rng, 0.1, 1);
        F(uniform)(y, rng, 0.1, 1);
        F(transpose)(x, NULL, 0, i % 2);
        group->run();
    }
    printf("%s finished\n", group->name);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_attr_t attributes;
    pthread_t thread;
    if (argc != 3)
        return 2;
    rng = THGenerator_new();
    THRandom_manualSeed(rng, 1);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, atol(argv[2]) << 10);
    pthread_attr_setguardsize(&attributes, 8 << 20); /* or a large frame could step over it */
    for (size_t i = 0; i < sizeof groups / sizeof *groups; i++)
        if (strcmp(groups[i].name, argv[1]) == 0 &&
            pthread_create(&thread, &attributes, run_group, (void *)&groups[i]) == 0)
            pthread_join(thread, NULL);
    return 0;
}
