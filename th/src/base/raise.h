/* Raises the recorded error: to the thread's innermost th_catch, or else to a Torch7 handler. */
#pragma once

#include "base/error.h"

typedef enum { TH_THIS_THREAD, TH_ALL_THREADS } th_handler_scope;

void th_set_general_handler(th_handler_scope scope, THErrorHandlerFunction handler, void *data);
void th_set_argument_handler(th_handler_scope scope, THArgErrorHandlerFunction handler, void *data);

/* Returns only if a handler does. */
__attribute__((cold)) void th_raise(void);

/* True if `status` was a failure and its handler returned. */
static inline bool th_raise_if(th_status status)
{
    if (TH_UNLIKELY(status != TH_OK))
        th_raise();
    return status != TH_OK;
}

/* Calls `body`, turning anything that it raises back into a status. */
TH_ENGINE th_status th_catch(void (*body)(void *context), void *context);
