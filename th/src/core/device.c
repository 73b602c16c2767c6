#include "core/device.h"

th_status th_check_device_dtype(const th_device *device, th_dtype dtype)
{
    if (device && dtype > TH_BFloat16)
        return th_fail(TH_ETYPE, "%s does not support pyth.%s; use the CPU", th_device_name(device),
                       th_dtypes[dtype].name);
    return TH_OK;
}

th_status th_storage_new_on(th_storage **out, th_device *device, th_dtype dtype, ptrdiff_t size)
{
    TH_TRY(th_check_device_dtype(device, dtype));
    return device ? device->new_storage(out, device, dtype, size)
                  : th_storage_new(out, dtype, size);
}

th_status th_check_device(const th_view *view, const th_device *device)
{
    if (TH_UNLIKELY(th_view_device(view) != device))
        return th_fail(TH_EDEVICE,
                       "expected all tensors on the same device, got %s and %s; move one with to()",
                       th_device_name(device), th_device_name(th_view_device(view)));
    return TH_OK;
}

th_status th_view_check_on(const th_view *view, const th_device *device)
{
    TH_TRY(th_check_device(view, device));
    return th_view_check_bounds(view);
}
