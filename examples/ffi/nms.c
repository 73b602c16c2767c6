#include <TH/TH.h>

static void check_boxes(THFloatTensor *boxes, int argument)
{
    THArgCheck(boxes->nDimension == 2 && boxes->size[1] == 4 && THFloatTensor_isContiguous(boxes),
               argument, "expected contiguous rows of 4, got size %s",
               THFloatTensor_sizeDesc(boxes).str);
}

static float area(float left, float top, float right, float bottom)
{
    return fmaxf(right - left, 0) * fmaxf(bottom - top, 0);
}

static float intersection_over_union(const float *a, const float *b)
{
    float both = area(fmaxf(a[0], b[0]), fmaxf(a[1], b[1]), fminf(a[2], b[2]), fminf(a[3], b[3]));
    return both / (area(a[0], a[1], a[2], a[3]) + area(b[0], b[1], b[2], b[3]) - both);
}

int nms(THLongTensor *kept, THFloatTensor *boxes, float threshold)
{
    check_boxes(boxes, 2);
    const float *data = THFloatTensor_data(boxes);
    long count = 0;
    THLongTensor_resize1d(kept, boxes->size[0]);
    for (long row = 0; row < boxes->size[0]; row++) {
        int suppressed = 0;
        for (long i = 0; i < count && !suppressed; i++) {
            const float *better = data + 4 * THLongTensor_get1d(kept, i);
            suppressed = intersection_over_union(better, data + 4 * row) > threshold;
        }
        if (!suppressed)
            THLongTensor_set1d(kept, count++, row);
    }
    THLongTensor_narrow(kept, NULL, 0, 0, count);
    return count;
}

void clip(THFloatTensor *boxes, float width, float height)
{
    check_boxes(boxes, 1);
    float *data = THFloatTensor_data(boxes);
    for (long i = 0; i < 4 * boxes->size[0]; i++)
        data[i] = fminf(fmaxf(data[i], 0), i % 2 ? height : width);
}
