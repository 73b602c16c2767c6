"""What `pyth.cuda` asks of the engine."""

from pyth._core cimport engine as th
from pyth._core.dtypes cimport as_dtype
from pyth._core.generator cimport as_seed, default_of, seed_gpus
from pyth._core.runtime cimport (
    check, chosen_gpu, device_at, gpu_index, search_for_libraries, wait_for
)
from pyth._core.shapes cimport as_long, read_shape, read_strides
from pyth._core.storage cimport Storage, adopt_storage, storage_view_base
from pyth._interop.borrowed_memory cimport borrow

from pyth._core.dtypes import ALL_DTYPES

cdef dict KIND_CODES = {
    th.TH_BOOLEAN: "b",
    th.TH_UNSIGNED: "u",
    th.TH_SIGNED: "i",
    th.TH_FLOATING: "f",
    th.TH_COMPLEX: "c",
}

search_for_libraries()


def count():
    return th.th_cuda_count()


def model(device):
    return th.th_cuda_model(chosen_gpu(device, NULL, "get_device_name")).decode()


def synchronize(device):
    wait_for(chosen_gpu(device, NULL, "synchronize"), "synchronize")


def memory_usage(device, str op):
    return th.th_cuda_memory_usage(chosen_gpu(device, NULL, op))


def limit_memory(double fraction, device):
    th.th_cuda_limit_memory(chosen_gpu(device, NULL, "set_per_process_memory_fraction"), fraction)


def empty_cache():
    check(th.th_cuda_empty_caches(), "empty_cache")


def default_generator(device, str op):
    """Naming a GPU's generator does not start the GPU."""
    cdef int index = 0 if device is None else gpu_index(device, op)
    if not 0 <= index < th.th_cuda_count():
        chosen_gpu(device, NULL, op)  # raises
    return default_of(index)


def check_seed(seed):
    return as_seed(seed)


def seed_all(seed):
    seed_gpus(as_seed(seed))


def move_storages(storages, device):
    """Move each in place, so that its tensors follow. A view of another gets memory of its own."""
    cdef Storage storage, moved
    # A view holds its parent's memory in place, so the views go first.
    for storage in sorted(storages, key=lambda storage: storage_view_base(storage) is None):
        moved = storage.cuda(device)
        if moved is not storage:
            check(th.th_storage_swap(storage.storage, moved.storage), "load")
        moved = None


def has_cudnn():
    return th.th_cuda_has_cudnn()


def dropout_state(float dropout, seed, device):
    cdef th.th_storage *storage
    op = "_cudnn_init_dropout_state"
    cdef unsigned long bits = as_seed(seed)
    if th.th_cuda_count() == 0:
        op += ": cuDNN needs a GPU"
    check(th.th_cuda_dropout_state(&storage, chosen_gpu(device, NULL, op), dropout, bits), op)
    return adopt_storage(storage, th.TH_Byte)


cdef th.th_dtype dtype_of_typestr(typestr, str op) except *:
    for element in ALL_DTYPES:
        dtype = as_dtype(element, op)
        code = f"{KIND_CODES.get(th.th_dtypes[<int>dtype].kind)}{element.itemsize}"
        if th.th_dtypes[<int>dtype].format and typestr in (f"<{code}", f"|{code}", f"={code}"):
            return dtype
    raise TypeError(f"{op}: pyth has no dtype for {typestr!r:.80}")


def from_cuda_array(array, dict interface):
    """A tensor on the memory that `__cuda_array_interface__` gave, or a copy if it must be."""
    cdef th.th_view view
    cdef th.th_device *gpu
    cdef Py_ssize_t extent
    op = "__cuda_array_interface__"
    address, is_read_only = interface["data"]
    cdef long stream = as_long(interface.get("stream") or 1, op, "the stream")
    th.th_view_init(&view, dtype_of_typestr(interface["typestr"], op), NULL)
    size, strides, shape = th.th_item_size(view.dtype), interface.get("strides"), interface["shape"]
    read_shape(&view, shape, op)
    if interface.get("mask") is not None:
        raise ValueError(f"{op}: cannot read an array that has a mask")
    if address % size or any([stride % size for stride in strides or ()]):
        raise ValueError(
            f"{op}: {size}-byte elements at {address:#x} with strides {strides} are not aligned"
        )
    if strides is not None:
        read_strides(&view, [abs(stride) // size for stride in strides], op)
    reversed_dims = [d for d, stride in enumerate(strides or ()) if stride < 0 and 0 not in shape]
    address += sum([(shape[dim] - 1) * strides[dim] for dim in reversed_dims])
    cdef char *lowest = <char *>as_long(address, op, "the address")

    check(th.th_view_measure(&view, &extent), op)
    if extent == 0:
        gpu = device_at(0, op)
    else:
        # Asking about both ends catches most descriptions that are wrong.
        check(th.th_cuda_device_at(&gpu, lowest + (extent - 1) * <long>size), op)
        check(th.th_cuda_device_at(&gpu, lowest), op)
    check(th.th_check_device_dtype(gpu, view.dtype), op)
    if stream != 1:
        check(th.th_cuda_order_streams(gpu, NULL, <void *>stream), op)
    shared = borrow(&view, lowest, array, op, gpu)
    if not reversed_dims and not is_read_only:
        return shared
    copy = shared.flip(reversed_dims)
    wait_for(gpu, op)  # the producer may reuse its memory from another stream
    return copy
