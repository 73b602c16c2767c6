/* Reference counts, storages that move or shrink, and pins. */
#include "engine.h"
#include "harness/harness.h"

#define UNTYPED(storage) ((th_storage *)(storage))

/* As the Lua binding builds one. */
static THFloatStorage *new_storage_view(THFloatStorage *parent, long offset, long size)
{
    THFloatStorage *view = THFloatStorage_newWithData(parent->data + offset, size);
    view->flag = TH_STORAGE_REFCOUNTED | TH_STORAGE_VIEW;
    view->view = parent;
    THFloatStorage_retain(parent);
    return view;
}

TEST(view_holds_the_storage_and_not_the_tensor)
{
    THFloatTensor *base = THFloatTensor_newClone(counting_matrix(2, 3));
    THFloatTensor *row = TENSOR(THFloatTensor_newSelect(base, 0, 1));
    CHECK(base->refcount == 1 && row->storage->refcount == 2);
    THFloatTensor_free(base);
    CHECK(row->storage->refcount == 1 && THFloatTensor_get1d(row, 2) == 5);
}

TEST(setting_a_tensor_moves_one_reference)
{
    THFloatTensor *tensor = counting_vector(2), *other = counting_vector(3);
    THFloatStorage *old = STORAGE(tensor->storage);
    THFloatStorage_retain(old);
    THFloatTensor_set(tensor, other);
    THFloatTensor_set(tensor, other);
    THFloatTensor_set(tensor, tensor);
    CHECK(old->refcount == 1 && other->storage->refcount == 2);
}

TEST(objects_without_the_refcounted_flag_ignore_retain_and_free)
{
    THFloatStorage storage = {.refcount = 1};
    THFloatTensor tensor = {.refcount = 1};
    THFloatStorage_free(&storage);
    THFloatStorage_retain(&storage);
    THFloatTensor_free(&tensor);
    THFloatTensor_retain(&tensor);
    CHECK(storage.refcount == 1 && tensor.refcount == 1);
}

TEST(long_chain_of_storage_views_is_released_without_recursion)
{
    THFloatStorage *root = counting_vector(4)->storage, *last = new_storage_view(root, 0, 4);
    for (int i = 0; i < 300000; i++) {
        THFloatStorage *parent = last;
        last = new_storage_view(parent, 0, 4);
        THFloatStorage_free(parent);
    }
    CHECK_EQUAL(root->refcount, 2);
    THFloatStorage_free(last);
    CHECK_EQUAL(root->refcount, 1);
}

TEST(storage_cannot_be_swapped_with_a_view_of_itself)
{
    THFloatStorage *root = counting_vector(4)->storage;
    THFloatStorage *inner = STORAGE(new_storage_view(STORAGE(new_storage_view(root, 1, 3)), 1, 2));
    RAISES(GENERAL, "view of", THFloatStorage_swap(root, inner));
    RAISES(GENERAL, "view of", THFloatStorage_swap(inner, inner->view));
    THFloatStorage_swap(inner, inner);
    CHECK_EQUAL(inner->data[0], 2);
}

TEST(views_follow_a_storage_that_grows_and_moves)
{
    THFloatTensor *base = counting_matrix(2, 3);
    THFloatTensor *column = TENSOR(THFloatTensor_newSelect(base, 1, 2));
    THFloatTensor_resize1d(base, 1 << 20);
    THFloatTensor_set1d(base, 2, 42);
    CHECK(THFloatTensor_get1d(column, 0) == 42 && THFloatTensor_get1d(column, 1) == 5);
}

TEST(every_access_checks_a_storage_that_has_shrunk)
{
    THFloatTensor *cut = counting_matrix(2, 3), *whole = counting_matrix(2, 3);
    THLongTensor *drawn = TENSOR(THLongTensor_new());
    THGenerator *rng = seeded(1);
    for (long size = 5; size >= 0; size -= 5) {
        THFloatStorage_resize(cut->storage, size);
        const char *text = "needs a storage of 6";
        RAISES(GENERAL, text, CHECK(!THFloatTensor_get2d(cut, 1, 2)));
        RAISES(GENERAL, text, THFloatTensor_set2d(cut, 1, 2, 9));
        RAISES(GENERAL, text, THFloatTensor_copy(cut, whole));
        RAISES(GENERAL, text, THFloatTensor_copy(whole, cut));
        RAISES(GENERAL, text, CHECK(!THFloatTensor_newClone(cut)));
        RAISES(GENERAL, text, THFloatTensor_uniform(cut, rng, 0, 1));
        RAISES(GENERAL, text, THFloatTensor_normal_means(whole, rng, cut, 1));
        RAISES(GENERAL, text, THFloatTensor_multinomial(drawn, rng, cut, 1, true));
        RAISES(GENERAL, text, THFloatTensor_multinomialAliasSetup(cut, drawn, whole));
    }
}

TEST(pinned_storage_stays_put_until_its_last_pin_is_gone)
{
    THFloatTensor *tensor = counting_vector(4);
    THFloatStorage *storage = tensor->storage, *other = counting_vector(2)->storage;
    CHECK(th_pin(UNTYPED(storage)) == TH_OK && th_pin(UNTYPED(storage)) == TH_OK);
    th_unpin(UNTYPED(storage));
    THFloatStorage_clearFlag(storage, (char)0xF0);
    RAISES(GENERAL, "in use", THFloatStorage_resize(storage, 8));
    RAISES(GENERAL, "in use", THFloatTensor_resize2d(tensor, 4, 2));
    RAISES(GENERAL, "in use", THFloatStorage_swap(storage, other));
    RAISES(GENERAL, "in use", THFloatStorage_swap(other, storage));
    th_unpin(UNTYPED(storage));
    THFloatStorage_resize(storage, 8);
    CHECK(storage->size == 8 && storage->flag == 7);
}

TEST(pin_on_a_storage_view_holds_its_parent_in_place)
{
    THFloatStorage *parent = counting_vector(4)->storage, *view = new_storage_view(parent, 1, 2);
    CHECK(th_pin(UNTYPED(view)) == TH_OK);
    THFloatStorage_free(view);
    RAISES(GENERAL, "in use", THFloatStorage_resize(parent, 8));
    th_unpin(UNTYPED(view));
    CHECK(parent->refcount == 1 && parent->flag == 7);
}

TEST(many_pins_are_counted_apart)
{
    THByteStorage *storages[1000];
    for (long i = 0; i < COUNT(storages); i++)
        CHECK(th_pin(UNTYPED(storages[i] = THByteStorage_new())) == TH_OK);
    for (long i = 0; i < COUNT(storages); i++) {
        CHECK(storages[i]->flag & TH_STORAGE_PINNED);
        th_unpin(UNTYPED(storages[i]));
        CHECK_EQUAL(storages[i]->flag, 7);
        THByteStorage_free(storages[i]);
    }
}

TEST(window_that_runs_out_of_memory_leaves_no_pin)
{
    THFloatStorage *view = STORAGE(new_storage_view(counting_vector(4)->storage, 1, 3));
    th_storage *window = NULL;
    SURVIVES_LACK_OF_MEMORY(if (th_storage_window(&window, TH_Float, UNTYPED(view), TH_Float, 4, 2))
                                THError("%s", th_last_error()->message));
    CHECK_EQUAL(((float *)window->data)[0], 2);
    th_storage_release(window);
    CHECK_EQUAL(view->view->flag, 7);
}
