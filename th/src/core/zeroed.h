/* Large storages of zeros, whose pages cost nothing until they are touched. */
#pragma once

#include "core/storage.h"

/* Whether zero pages are faster for `size` elements than allocating and filling. */
TH_ENGINE bool th_prefers_zero_pages(th_dtype dtype, ptrdiff_t size);
TH_ENGINE th_status th_storage_new_zeroed(th_storage **out, th_dtype dtype, ptrdiff_t size);
