/* Copies between the planes of a tensor and packed channels, a vector at a time. */
#pragma once

#include "simd/dispatch.h"

/* A vector whose first lane is at `source` in a plane, and at `target` when packed. Only the lanes
 * from `begin` to `end` exist in the plane. Offsets and steps are in elements. */
typedef struct {
    long source, target;
    int begin, end;
} th_segment;

typedef struct {
    const th_segment *table; /* in the order of their targets */
    long count;
    long lane_step, channel_step; /* in the planes */
    long pitch;                   /* of the packed channels */
} th_segments;

/* Stores whole vectors, with 0 in the other lanes. */
TH_KERNEL(void, th_gather_segments, th_dtype dtype, char *packed, const char *planes,
          const th_segments *segments, long channels);

/* The reverse, for segments that begin at lane 0. */
TH_KERNEL(void, th_scatter_segments, th_dtype dtype, const char *packed, char *planes,
          const th_segments *segments, long channels);

/* Adds packed floats to the planes. */
TH_KERNEL(void, th_add_segments, const float *packed, float *planes, const th_segments *segments,
          long channels);
