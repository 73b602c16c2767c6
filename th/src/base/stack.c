#include "base/stack.h"

#include <pthread.h>

/* A new thread's stack also holds its thread-local variables. */
enum { MARGIN = 1 << 20 };

/* 0 if it cannot tell, as on a coroutine's stack. */
static size_t stack_left(void)
{
    static _Thread_local void *lowest;
    static _Thread_local size_t size;
    pthread_attr_t attributes;
    if (!size && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &lowest, &size);
        pthread_attr_destroy(&attributes);
    }
    size_t left = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)lowest;
    return left < size ? left : 0;
}

bool th_call_with_stack(size_t bytes, void *(*function)(void *), void *argument)
{
    if (bytes == 0 || bytes <= stack_left()) {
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
