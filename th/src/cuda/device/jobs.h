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

/* How a block's threads are grouped: `lanes` for each slice, a power of two. */
typedef struct {
    long slices, length;
    int lanes;
    int across; /* adjacent threads take adjacent slices, and not adjacent elements */
} th_cuda_groups;

typedef struct {
    th_cuda_groups groups;
    char *elements, *values, *indices; /* either output may be NULL */
    char *partials; /* a state for each slice and split, when several blocks split a slice */
    int merges;     /* the partials are the input */
    long count;     /* of the elements in each result */
    double parameter;
} th_cuda_reduce_job;

typedef struct {
    th_cuda_groups groups;
    char *dst;
    const char *src;
    long inner; /* the stride within a slice */
} th_cuda_scan_job;

/* The operands are the packed side (shaped as the index), the indexed table and the index. */
typedef struct {
    long count;
    char *data[3];
    long length, step[3]; /* of the indices that one thread takes in order */
    long size, wrap;      /* of the indexed dimension; `wrap` is added to a negative index */
    long table_step;
    th_cuda_element factor;
} th_cuda_index_job;

typedef struct {
    long count;
    char *data;
    unsigned long seed, offset;
    double a, b;
    long low;
    unsigned long range;
} th_cuda_random_job;
