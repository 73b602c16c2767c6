/* A pin keeps a storage alive and its memory in place: resize and swap refuse while one lasts.
 * Exports and work done outside the GIL hold one. Safe from any thread; NULL is ignored. */
#pragma once

#include "core/storage.h"

TH_ENGINE th_status th_pin(th_storage *storage);
TH_ENGINE void th_unpin(th_storage *storage);
