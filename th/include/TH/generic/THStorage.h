/* Included once per element type by THStorage.h. A function named new* gives the caller a
 * reference to free. */

typedef struct THStorage {
    real *data;
    ptrdiff_t size; /* in elements */
    int refcount;
    char flag; /* TH_STORAGE_*; the higher bits are the library's */
    THAllocator *allocator;
    void *allocatorContext;
    struct THStorage *view;
} THStorage;

TH_API THStorage *THStorage_(new)(void);
TH_API THStorage *THStorage_(newWithSize)(ptrdiff_t size);
TH_API THStorage *THStorage_(newWithSize1)(real value0);
TH_API THStorage *THStorage_(newWithSize2)(real value0, real value1);
TH_API THStorage *THStorage_(newWithSize3)(real value0, real value1, real value2);
TH_API THStorage *THStorage_(newWithSize4)(real value0, real value1, real value2, real value3);
TH_API THStorage *THStorage_(newWithAllocator)(ptrdiff_t size, THAllocator *allocator,
                                               void *context);
/* These two take over `data`. */
TH_API THStorage *THStorage_(newWithData)(real *data, ptrdiff_t size);
TH_API THStorage *THStorage_(newWithDataAndAllocator)(real *data, ptrdiff_t size,
                                                      THAllocator *allocator, void *context);
/* A size of 0 maps the whole file. `flags` are TH_ALLOCATOR_MAPPED_*. */
TH_API THStorage *THStorage_(newWithMapping)(const char *filename, ptrdiff_t size, int flags);

TH_API void THStorage_(retain)(THStorage *storage);
TH_API void THStorage_(free)(THStorage *storage);
TH_API void THStorage_(setFlag)(THStorage *storage, const char flag);
TH_API void THStorage_(clearFlag)(THStorage *storage, const char flag);

TH_API real *THStorage_(data)(const THStorage *self);
TH_API ptrdiff_t THStorage_(size)(const THStorage *self);
TH_API size_t THStorage_(elementSize)(void);

TH_API real THStorage_(get)(const THStorage *self, ptrdiff_t index);
TH_API void THStorage_(set)(THStorage *self, ptrdiff_t index, real value);
TH_API void THStorage_(fill)(THStorage *storage, real value);

/* Both are errors while the memory is exported, to NumPy for instance. */
TH_API void THStorage_(resize)(THStorage *storage, ptrdiff_t size);
TH_API void THStorage_(swap)(THStorage *storage1, THStorage *storage2);
