#include "base/raise.h"

#include <setjmp.h>

#include "base/lock.h"

typedef struct {
    THErrorHandlerFunction general;
    void *general_data;
    THArgErrorHandlerFunction argument;
    void *argument_data;
} th_handlers;

typedef struct frame {
    struct frame *outer;
    sigjmp_buf jump;
} frame;

static _Thread_local frame *innermost;
static _Thread_local th_handlers thread_handlers;
static th_handlers default_handlers;

static th_handlers *handlers_of(th_handler_scope scope)
{
    return scope == TH_THIS_THREAD ? &thread_handlers : &default_handlers;
}

void th_set_general_handler(th_handler_scope scope, THErrorHandlerFunction handler, void *data)
{
    th_lock(TH_LOCK_HANDLERS);
    handlers_of(scope)->general = handler;
    handlers_of(scope)->general_data = data;
    th_unlock(TH_LOCK_HANDLERS);
}

void th_set_argument_handler(th_handler_scope scope, THArgErrorHandlerFunction handler, void *data)
{
    th_lock(TH_LOCK_HANDLERS);
    handlers_of(scope)->argument = handler;
    handlers_of(scope)->argument_data = data;
    th_unlock(TH_LOCK_HANDLERS);
}

void th_raise(void)
{
    if (innermost)
        siglongjmp(innermost->jump, 1);

    const th_error *error = th_last_error();
    char text[TH_MESSAGE_SIZE + 512];
    snprintf(text, sizeof text, "%s at %.480s:%d", error->message, error->file, error->line);

    th_lock(TH_LOCK_HANDLERS);
    th_handlers defaults = default_handlers;
    th_unlock(TH_LOCK_HANDLERS);

    if (error->argument == TH_NO_ARGUMENT) {
        const th_handlers *chosen = thread_handlers.general ? &thread_handlers : &defaults;
        if (chosen->general) {
            chosen->general(text, chosen->general_data);
            return;
        }
        printf("TH error: %s\n", text);
    } else {
        const th_handlers *chosen = thread_handlers.argument ? &thread_handlers : &defaults;
        if (chosen->argument) {
            chosen->argument(error->argument, text, chosen->argument_data);
            return;
        }
        printf("TH error in argument %d: %s\n", error->argument, text);
    }
    exit(255);
}

th_status th_catch(void (*body)(void *context), void *context)
{
    frame **volatile top = &innermost;
    frame here;
    here.outer = *top;
    if (sigsetjmp(here.jump, 0)) {
        *top = here.outer;
        return th_last_error()->status;
    }
    *top = &here;
    body(context);
    *top = here.outer;
    return TH_OK;
}
