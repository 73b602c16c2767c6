# The C engine, as far as these modules use it. The headers in th/src document each name.

from libc.stdint cimport int64_t


cdef extern from "engine.h" nogil:
    # base/
    ctypedef enum th_status:
        TH_OK
        TH_EINDEX
        TH_EVALUE
        TH_ETYPE
        TH_EOVERFLOW
        TH_EZERODIV
        TH_EPINNED
        TH_ENOMEM
        TH_ESYSTEM
        TH_EFOREIGN
        TH_EDEVICE
        TH_EDEVICE_FULL
        TH_EHOST_ONLY

    ctypedef struct th_error:
        th_status status
        int system_error
        char *message

    th_error *th_last_error()
    th_status th_catch(void (*body)(void *context) noexcept nogil, void *context)

    enum: TH_MAX_THREADS
    int th_thread_count()
    void th_set_thread_count(long count)
    const char *th_isa_name()
    size_t th_stack_size()
    size_t th_stack_left()

    # core/dtype.h, core/element.h
    ctypedef enum th_dtype:
        TH_Byte
        TH_Char
        TH_Short
        TH_Int
        TH_Long
        TH_Half
        TH_Float
        TH_Double
        TH_Bool
        TH_BFloat16
        TH_UInt16
        TH_UInt32
        TH_UInt64
        TH_ComplexFloat
        TH_ComplexDouble

    enum: TH_DTYPE_COUNT

    ctypedef enum th_kind:
        TH_BOOLEAN
        TH_UNSIGNED
        TH_SIGNED
        TH_FLOATING
        TH_COMPLEX

    ctypedef struct th_dtype_traits:
        const char *legacy_name
        const char *name
        int code
        int digits
        th_kind kind
        const char *format

    const th_dtype_traits *th_dtypes

    ctypedef union th_element:
        long integer
        double floating
        double parts[2]

    long th_item_size(th_dtype dtype)
    bint th_is_floating(th_dtype dtype)
    bint th_is_complex(th_dtype dtype)
    bint th_is_inexact(th_dtype dtype)
    th_dtype th_to_real(th_dtype dtype)
    th_dtype th_to_complex(th_dtype dtype)
    bint th_is_integer(th_dtype dtype)
    bint th_exceeds_int64(th_dtype dtype)
    th_dtype th_promote(th_dtype a, th_dtype b)
    bint th_can_cast(th_dtype source, th_dtype to)
    int64_t th_load_bits(long size, const void *src)
    int64_t th_load_integer(th_dtype source, const void *src)
    double th_load_double(th_dtype source, const void *src)
    void th_convert_element(th_dtype to, void *dst, th_dtype source, const void *src)

    # core/storage.h, core/device.h, core/pins.h, core/window.h
    ctypedef struct THAllocator:
        void (*free)(void *context, void *block) noexcept nogil

    enum: TH_STORAGE_RESIZABLE, TH_STORAGE_READ_ONLY

    ctypedef struct th_storage:
        char *data
        Py_ssize_t size
        int refcount
        THAllocator *allocator
        void *allocatorContext

    ctypedef struct th_device:
        int index

    th_device *th_storage_device(const th_storage *storage)
    void th_storage_set_device(th_storage *storage, th_device *device)
    th_status th_check_device_dtype(const th_device *device, th_dtype dtype)
    th_status th_storage_new_on(th_storage **out, th_device *, th_dtype dtype, Py_ssize_t size)
    bint th_storage_is_read_only(const th_storage *storage)
    int th_storage_flags(const th_storage *storage)
    void th_storage_set_flags(th_storage *storage, int flags)
    void th_storage_clear_flags(th_storage *storage, int flags)
    void th_storage_retain(th_storage *storage)
    void th_storage_release(th_storage *storage)
    th_status th_storage_new(th_storage **out, th_dtype dtype, Py_ssize_t size)
    th_status th_storage_adopt(
        th_storage **out, th_dtype dtype, void *data, Py_ssize_t size, THAllocator *, void *context
    )
    th_status th_storage_resize(th_storage *storage, th_dtype dtype, Py_ssize_t size)
    th_status th_storage_window(
        th_storage **out, th_dtype, th_storage *parent, th_dtype, Py_ssize_t offset, Py_ssize_t size
    )
    th_storage *th_window_root(const th_storage *storage, th_dtype *dtype)
    th_status th_storage_swap(th_storage *a, th_storage *b)
    th_status th_pin(th_storage *storage)
    void th_unpin(th_storage *storage)

    # core/page_locked.h, core/mapping.h, core/zeroed.h
    bint th_prefers_zero_pages(th_dtype dtype, Py_ssize_t size)
    th_status th_storage_new_zeroed(th_storage **out, th_dtype dtype, Py_ssize_t size)
    enum: TH_ALLOCATOR_MAPPED_SHARED, TH_ALLOCATOR_MAPPED_KEEPFD
    th_status th_storage_new_page_locked(th_storage **out, th_dtype dtype, Py_ssize_t size)
    th_status th_storage_page_lock(th_storage *storage, Py_ssize_t offset, Py_ssize_t bytes)
    bint th_storage_is_page_locked(const th_storage *storage)
    void th_page_lock_new_storages(bint locked)
    th_status th_storage_map(th_storage **out, th_dtype, const char *path, Py_ssize_t, int flags)
    int th_storage_shared_file(const th_storage *storage)

    # core/view.h, core/geometry.h
    enum: TH_MAX_RANK

    ctypedef struct th_dim:
        long size
        long stride

    ctypedef struct th_view:
        th_storage *storage
        Py_ssize_t offset
        th_dtype dtype
        int rank
        th_dim *dim

    void th_view_init(th_view *view, th_dtype dtype, th_storage *storage)
    void th_view_of_storage(th_view *view, th_dtype dtype, th_storage *storage)
    void th_view_copy(th_view *to, const th_view *source)
    long th_view_count(const th_view *view)
    char *th_view_data(const th_view *view)
    bint th_view_is_aligned(const th_view *view)
    bint th_views_may_overlap(const th_view *a, const th_view *b)
    th_status th_check_rank(long rank)
    th_status th_view_measure(const th_view *view, Py_ssize_t *extent)
    th_device *th_view_device(const th_view *view)
    th_status th_check_device(const th_view *view, const th_device *device)
    th_status th_view_check_bounds(const th_view *view)
    th_status th_view_check_on_host(const th_view *view)
    th_status th_view_check_addressable(const th_view *view)
    th_status th_view_check_writable(const th_view *view)
    th_status th_check_no_internal_overlap(const th_view *view)
    th_status th_view_complete_strides(th_view *view)
    th_status th_view_pack(th_view *view)
    th_status th_view_pack_in_order(th_view *view)
    bint th_view_is_contiguous(const th_view *view)
    bint th_view_same_shape(const th_view *a, const th_view *b)
    bint th_view_same(const th_view *a, const th_view *b)

    void th_view_transpose(th_view *view, int a, int b)
    th_status th_view_slice(th_view *view, int dim, long start, long length, long step)
    void th_view_select(th_view *view, int dim, long index)
    void th_view_squeeze(th_view *view)
    th_status th_view_unsqueeze(th_view *view, int dim)
    th_status th_view_unfold(th_view *view, int dim, long size, long step)
    th_status th_view_diagonal(th_view *view, long offset, int a, int b)
    th_status th_view_expand(th_view *view, const th_view *shape)
    th_status th_shape_broadcast(th_view *shape, const th_view *other)
    th_status th_shape_infer(th_view *shape, long count)
    bint th_view_reshape(th_view *shape, const th_view *source)

    # core/tensor.h
    ctypedef struct th_tensor:
        th_storage *storage
        int refcount

    ctypedef struct th_ref:
        th_tensor *tensor
        th_dtype dtype

    th_status th_tensor_read(th_view *view, th_ref ref)
    th_status th_tensor_new(th_tensor **out, const th_view *view)
    th_status th_tensor_new_growing(th_tensor **out, th_view *view)
    th_status th_tensor_assign(th_tensor *tensor, const th_view *view)
    th_status th_tensor_assign_growing(th_tensor *tensor, th_view *view)
    void th_tensor_retain(th_tensor *tensor)
    void th_tensor_release(th_tensor *tensor)
    bint th_tensor_detach_storage(th_tensor *tensor, th_storage **storage)

    # core/plan.h, ops/copy/copy.h
    ctypedef struct th_loop:
        long count

    ctypedef struct th_plan:
        th_loop loop

    th_status th_plan_pin(th_plan *plan)
    void th_plan_run(th_plan *plan)
    th_status th_plan_copy(th_plan *plan, const th_view *dst, const th_view *src)
    th_status th_plan_copy_paired(th_plan *plan, const th_view *dst, const th_view *src)
    th_status th_plan_flip(th_plan *plan, const th_view *dst, const th_view *src, const bint *)
    th_status th_copy(const th_view *dst, const th_view *src, bint may_return_early)
    th_status th_copy_paired(const th_view *dst, const th_view *src)
    bint th_try_fast_copy(const th_view *dst, const th_view *src)
    bint th_try_fast_fill(const th_view *dst, const void *value)
    th_status th_plan_fill(th_plan *plan, const th_view *dst, const void *value)

    # ops/random/mt19937.h, ops/random/random.h, ops/random/generator_state.h
    ctypedef struct THGenerator:
        unsigned long the_initial_seed

    ctypedef enum th_stream:
        TH_STREAM_PYTORCH
        TH_STREAM_TORCH7

    void th_seed(THGenerator *rng, unsigned long seed)
    th_status th_entropy(unsigned long *seed)

    enum: TH_PYTORCH_STATE_BYTES
    long th_state_size(th_stream stream)
    void th_state_save(void *bytes, const THGenerator *rng, th_stream stream)
    th_status th_state_restore(THGenerator *rng, th_stream *stream, const void *bytes, long size)

    # cuda/cuda.h
    ctypedef struct th_cuda_usage:
        Py_ssize_t allocated
        Py_ssize_t reserved

    void th_cuda_search_in(const char **folders)
    int th_cuda_count()
    th_status th_cuda_device(th_device **device, long index)
    th_status th_cuda_device_at(th_device **device, const void *address)
    const char *th_cuda_model(const th_device *device)
    th_status th_cuda_synchronize(th_device *device)
    th_status th_cuda_order_streams(th_device *device, void *later, void *earlier)
    th_cuda_usage th_cuda_memory_usage(th_device *device)
    void th_cuda_limit_memory(th_device *device, double fraction)
    th_status th_cuda_empty_caches()
    bint th_cuda_has_cudnn()
    th_status th_cuda_dropout_state(th_storage **out, th_device *, float, unsigned long seed)
