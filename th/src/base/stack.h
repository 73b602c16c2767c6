/* Calls that need more stack than a thread may have. */
#pragma once

#include "base/compiler.h"

/* What the deepest call from Python takes, with a fifth to spare. Views make the frames large. */
enum { TH_STACK_PER_CALL = 288 << 10 };

/* The addresses of the main thread's stack that leave room for such a call, once that thread has
 * asked. It alone is remembered, since the stacks of others come and go. */
typedef struct {
    uintptr_t lowest;
    size_t size;
} th_stack_span;
TH_ENGINE extern th_stack_span th_roomy_stack;

/* SIZE_MAX if it cannot tell, as on a coroutine's stack. Callers take turns, as under the GIL. */
TH_ENGINE size_t th_stack_left(void);

/* A quick test. After a false, th_stack_left decides. */
static inline bool th_stack_is_known_roomy(void)
{
    return (uintptr_t)__builtin_dwarf_cfa() - th_roomy_stack.lowest < th_roomy_stack.size;
}

/* Calls `function` here if `bytes` of stack are left, and otherwise on a new thread, for which it
 * waits. False means that no thread could start, and nothing was called. */
bool th_call_with_stack(size_t bytes, void *(*function)(void *), void *argument);
