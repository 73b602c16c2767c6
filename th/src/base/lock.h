/* The library's process-wide locks. A fork takes them all, so the child finds each one free and
 * its data consistent. Never hold two, or call foreign code while holding one. */
#pragma once

typedef enum { TH_LOCK_HANDLERS, TH_LOCK_PINS, TH_LOCK_COUNT } th_lock_id;

void th_lock(th_lock_id id);
void th_unlock(th_lock_id id);
