/* Calls that need more stack than a thread may have. */
#pragma once

#include "base/compiler.h"

/* Of the calling thread. Each is 0 if it cannot tell, as the second is on a coroutine's stack. */
TH_ENGINE size_t th_stack_size(void);
TH_ENGINE size_t th_stack_left(void);

/* Calls `function` here if `bytes` of stack are left, and otherwise on a new thread, for which it
 * waits. False means that no thread could start, and nothing was called. */
bool th_call_with_stack(size_t bytes, void *(*function)(void *), void *argument);
