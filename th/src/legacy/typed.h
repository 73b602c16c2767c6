/* For the entry points. Those in generic/ are included once per type, and hold only casts. */
#pragma once

#include <TH/TH.h>

#include "base/raise.h"
#include "core/tensor.h"

#define DTYPE TH_CONCAT_2(TH_, Real)
#define REF_OF(Name, tensor) ((th_ref){(th_tensor *)(tensor), TH_CONCAT_2(TH_, Name)})
#define REF(tensor) REF_OF(Real, tensor)
#define LONG_REF(tensor) REF_OF(Long, tensor)
#define PLAIN(tensor) ((th_tensor *)(tensor))
#define UNTYPED(storage) ((th_storage *)(storage))
#define BITS(element) th_load_bits(sizeof(element), &(element))

/* Returns what `call` leaves in `result`, or 0 if it fails and the handler returns. */
#define RETURN(type, call)                                                                         \
    type result;                                                                                   \
    return th_raise_if(call) ? 0 : result

/* An adapter's `self`: an existing tensor, or room for a new one. */
#define SELF (&REF(self))
#define NEW(adapter, ...)                                                                          \
    th_ref made = REF(NULL);                                                                       \
    th_raise_if(adapter(&made, __VA_ARGS__));                                                      \
    return (THTensor *)made.tensor

/* Torch7's eight dtypes. No other reaches this folder, whatever core/dtype.h lists. */
#define LEGACY_TYPES(X) X(Byte) X(Char) X(Short) X(Int) X(Long) X(Half) X(Float) X(Double)
