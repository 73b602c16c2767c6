/* What a launch hands to a kernel. The host reads this as C, and NVRTC as C++ with no library. */
#pragma once

enum {
    TH_CUDA_THREADS = 256, /* in every block */
    TH_CUDA_OPERANDS = 4,
    TH_CUDA_TILE = 32, /* the side of a transposed tile */
};

typedef struct {
    long size;
    unsigned reciprocal, shift; /* divide by the size, for numbers below 2^31 */
    long step[TH_CUDA_OPERANDS];
} th_cuda_axis;

/* The bytes of one element, from the lowest. */
typedef union {
    long bits;
    double floating;
} th_cuda_element;

typedef struct {
    long count; /* of packs */
    long tail;  /* the elements after the last pack */
    char *data[TH_CUDA_OPERANDS];
    th_cuda_element constants[TH_CUDA_OPERANDS];
    th_cuda_element parameters[2];
} th_cuda_map_job;

/* The destination is densest across a row, and the source down a column. */
typedef struct {
    char *dst;
    const char *src;
    long rows, columns;
    long dst_down, dst_across, src_down, src_across;
    unsigned tiles_down, tiles_across;
} th_cuda_transpose_job;

/* How a block's threads are dealt out to lines: `lanes` to each, a power of two. */
typedef struct {
    long lines, length;
    int lanes;
    int across; /* neighbouring threads take neighbouring lines, and not neighbouring elements */
} th_cuda_teams;

typedef struct {
    th_cuda_teams teams;
    char *elements, *values, *positions; /* either output may be NULL */
    char *partials; /* a state for each line and share, when blocks share a line */
    int merges;     /* the partials are the input */
    long count;     /* of the elements in each result */
    double parameter;
} th_cuda_reduce_job;

typedef struct {
    th_cuda_teams teams;
    char *dst;
    const char *src;
    long inner; /* the elements between neighbours in a line */
} th_cuda_scan_job;

/* The operands are the packed side, the table and the index. */
typedef struct {
    long count;
    char *data[3];
    long length, step[3]; /* of the entries that one thread takes in order */
    long size, wrap;      /* of the indexed dimension; `wrap` is added to a negative position */
    long table_step;
    th_cuda_element factor;
} th_cuda_pick_job;

typedef struct {
    long count;
    char *data;
    unsigned long seed, turn;
    double a, b;
    long low;
    unsigned long range;
} th_cuda_random_job;
