#include "base/stack.h"

#include <pthread.h>

/* A new thread's stack also holds its thread-local variables. */
enum { MARGIN = 1 << 20 };

static _Thread_local void *lowest;
static _Thread_local size_t size;

size_t th_stack_size(void)
{
    pthread_attr_t attributes;
    if (!size && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &lowest, &size);
        pthread_attr_destroy(&attributes);
    }
    return size;
}

size_t th_stack_left(void)
{
    size_t whole = th_stack_size(), left = (char *)__builtin_frame_address(0) - (char *)lowest;
    return left < whole ? left : 0;
}

bool th_call_with_stack(size_t bytes, void *(*function)(void *), void *argument)
{
    if (bytes == 0 || bytes <= th_stack_left()) {
        function(argument);
        return true;
    }
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, bytes + MARGIN);
    bool started = pthread_create(&thread, &attributes, function, argument) == 0;
    pthread_attr_destroy(&attributes);
    if (started)
        pthread_join(thread, NULL);
    return started;
}
