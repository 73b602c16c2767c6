/* A device has memory that the host cannot read, and a queue of work. NULL stands for the host. */
#pragma once

#include "core/view.h"

struct th_device {
    int index;
    char name[16];
    th_status (*new_storage)(th_storage **out, th_device *device, th_dtype dtype, ptrdiff_t size);
    /* For a storage that may be resized. On failure it is unchanged. */
    th_status (*resize_storage)(th_storage *storage, th_dtype dtype, ptrdiff_t size);
    const struct th_backend *backend; /* see ops/backend.h */
};

static inline const char *th_device_name(const th_device *device)
{
    return device ? device->name : "cpu";
}

/* Work that is queued on a device may still use a storage of its own that has been released. */
TH_ENGINE th_status th_storage_new_on(th_storage **out, th_device *device, th_dtype dtype,
                                      ptrdiff_t size);

/* Fails unless the view is on `device`. */
TH_ENGINE th_status th_check_device(const th_view *view, const th_device *device);

/* That, and th_view_check_bounds. */
th_status th_view_check_on(const th_view *view, const th_device *device);
/* A device has kernels for the dtypes up to BFloat16. The host, which is NULL, has them for all. */
TH_ENGINE th_status th_check_device_dtype(const th_device *device, th_dtype dtype);
