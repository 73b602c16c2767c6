/* Indices that count from 1, as Torch7's do, on each path through the engine. */
#include "harness/harness.h"
#include "ops/index/index_ops.h"

enum { ROWS = 37, COLUMNS = 19, CELLS = ROWS * COLUMNS };

static const th_view *view_of(th_view *view, th_dtype dtype, void *tensor)
{
    CHECK(th_tensor_read(view, (th_ref){tensor, dtype}) == TH_OK);
    return view;
}

static th_index from_one(th_view *view, THLongTensor *indices, int dim)
{
    return (th_index){.counting = TH_ONE_BASED,
                      .view = view_of(view, TH_Long, indices),
                      .dim = dim,
                      .shown_dim = dim};
}

/* The last index first. */
static THLongTensor *countdown(long count)
{
    THLongTensor *indices = TENSOR(THLongTensor_newWithSize1d(count));
    for (long i = 0; i < count; i++)
        THLongTensor_set1d(indices, i, count - i);
    return indices;
}

TEST(slices_are_read_and_added_by_indices_from_one)
{
    for (long width = 1; width <= COLUMNS; width += COLUMNS - 1) {
        THFloatTensor *table = counting_matrix(ROWS, width),
                      *selected = counting_matrix(ROWS, width);
        th_view whole, part, entries;
        view_of(&whole, TH_Float, table);
        view_of(&part, TH_Float, selected);
        th_index index = from_one(&entries, countdown(ROWS), 0);
        CHECK(th_index_select(&part, &whole, index, TH_FOR_NEW_RESULT) == TH_OK);
        CHECK(th_index_update(&whole, index, &part, th_update_of(TH_UPDATE_ADD, TH_Float)) ==
              TH_OK);
        for (long i = 0; i < ROWS * width; i++) {
            CHECK_EQUAL(selected->storage->data[i], (ROWS - 1 - i / width) * width + i % width);
            CHECK_EQUAL(table->storage->data[i], 2 * i);
        }
    }
}

TEST(elements_are_gathered_and_scattered_by_indices_from_one)
{
    THFloatTensor *table = counting_matrix(ROWS, COLUMNS),
                  *selected = counting_matrix(ROWS, COLUMNS);
    THLongTensor *indices = TENSOR(THLongTensor_newWithSize2d(ROWS, COLUMNS));
    for (long i = 0; i < CELLS; i++)
        indices->storage->data[i] = COLUMNS - i % COLUMNS;
    th_view whole, part, entries;
    view_of(&whole, TH_Float, table);
    view_of(&part, TH_Float, selected);
    th_index index = from_one(&entries, indices, 1);
    CHECK(th_gather_elements(&part, &whole, index, TH_FOR_READING) == TH_OK);
    CHECK(th_scatter_elements(&whole, index, &part, th_update_of(TH_UPDATE_ADD, TH_Float)) ==
          TH_OK);
    for (long i = 0; i < CELLS; i++) {
        CHECK_EQUAL(selected->storage->data[i], i - i % COLUMNS + COLUMNS - 1 - i % COLUMNS);
        CHECK_EQUAL(table->storage->data[i], 2 * i);
    }
}

TEST(indices_below_one_or_past_the_size_are_refused)
{
    THFloatTensor *table = counting_vector(ROWS);
    THLongTensor *indices = countdown(ROWS);
    th_view whole, entries;
    view_of(&whole, TH_Float, table);
    const long bad[] = {0, -1, ROWS + 1, LONG_MIN};
    for (long i = 0; i < COUNT(bad); i++) {
        THLongTensor_set1d(indices, 20, bad[i]);
        CHECK(th_index_fill(&whole, from_one(&entries, indices, 0), &(float){-1}) == TH_EINDEX);
        CHECK(strstr(th_last_error()->message, "count from 1"));
    }
    for (long i = 0; i < ROWS; i++)
        CHECK_EQUAL(table->storage->data[i], i);
}
