/* The objects that a test owns. All types have one layout, so Byte's structs describe them all. */
#include "harness.h"

enum { MAX_OPERANDS = 256 };

typedef struct {
    enum { A_TENSOR, A_STORAGE, A_GENERATOR } kind;
    void *object;
    long item_size;
} operand;

static operand operands[MAX_OPERANDS];
static int operand_count;

static void *own(operand added)
{
    CHECK(added.object && operand_count < MAX_OPERANDS);
    operands[operand_count++] = added;
    return added.object;
}

void *own_tensor(void *tensor, long item_size)
{
    return own((operand){A_TENSOR, tensor, item_size});
}

void *own_storage(void *storage, long item_size)
{
    return own((operand){A_STORAGE, storage, item_size});
}

THLongStorage *long_storage(const long *numbers, long count)
{
    THLongStorage *storage = STORAGE(THLongStorage_newWithSize(count));
    for (long i = 0; i < count; i++)
        storage->data[i] = numbers[i];
    return storage;
}

THGenerator *seeded(unsigned long seed)
{
    THGenerator *rng = own((operand){A_GENERATOR, THGenerator_new(), 0});
    THRandom_manualSeed(rng, seed);
    return rng;
}

THFloatTensor *counting_matrix(long rows, long columns)
{
    THFloatTensor *tensor = TENSOR(THFloatTensor_newWithSize2d(rows, columns));
    for (long i = 0; i < tensor->storage->size; i++)
        tensor->storage->data[i] = i;
    return tensor;
}

THFloatTensor *counting_vector(long size)
{
    return counting_matrix(size, 0); /* a size of 0 ends the list */
}

static void mix(uint64_t *hash, const void *bytes, long count)
{
    for (long i = 0; i < count; i++)
        *hash = (*hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001B3;
}

static void mix_storage(uint64_t *hash, const THByteStorage *storage, long item_size)
{
    long fields[] = {storage->size, storage->refcount, storage->flag, (long)storage->allocator,
                     (long)storage->allocatorContext};
    mix(hash, fields, sizeof fields);
    mix(hash, storage->data, storage->size * item_size);
}

static void mix_tensor(uint64_t *hash, const THByteTensor *tensor, long item_size)
{
    long fields[] = {tensor->nDimension, (long)tensor->storage, tensor->storageOffset,
                     tensor->refcount, tensor->flag};
    mix(hash, fields, sizeof fields);
    mix(hash, tensor->size, tensor->nDimension * sizeof(long));
    mix(hash, tensor->stride, tensor->nDimension * sizeof(long));
    if (tensor->storage)
        mix_storage(hash, tensor->storage, item_size);
}

uint64_t fingerprint_of_operands(void)
{
    uint64_t hash = 1;
    for (operand *each = operands; each < operands + operand_count; each++)
        switch (each->kind) {
        case A_TENSOR: mix_tensor(&hash, each->object, each->item_size); break;
        case A_STORAGE: mix_storage(&hash, each->object, each->item_size); break;
        case A_GENERATOR: mix(&hash, each->object, sizeof(THGenerator)); break;
        }
    return hash;
}

void free_operands(void)
{
    while (operand_count > 0) {
        operand last = operands[--operand_count];
        switch (last.kind) {
        case A_TENSOR: THByteTensor_free(last.object); break;
        case A_STORAGE: THByteStorage_free(last.object); break;
        case A_GENERATOR: THGenerator_free(last.object); break;
        }
    }
}
