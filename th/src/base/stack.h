/* Calls that need more stack than a thread may have. */
#pragma once

#include "base/compiler.h"

/* Calls `function` here if `bytes` of stack are left, and otherwise on a new thread, for which it
 * waits. False means that no thread could start, and nothing was called. */
bool th_call_with_stack(size_t bytes, void *(*function)(void *), void *argument);
