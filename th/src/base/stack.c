#include "base/stack.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A new thread's stack also holds its thread-local variables. */
enum { MARGIN = 1 << 20 };

th_stack_span th_roomy_stack;

static _Thread_local struct {
    th_stack_span span;
    bool measured, is_main;
} own;

static void measure(void)
{
    pthread_attr_t attributes;
    void *lowest;
    own.measured = true;
    own.is_main = syscall(SYS_gettid) == getpid();
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &lowest, &own.span.size);
        pthread_attr_destroy(&attributes);
        own.span.lowest = (uintptr_t)lowest;
    }
}

static size_t left_or(size_t unknown)
{
    if (!own.measured)
        measure();
    size_t left = (uintptr_t)__builtin_frame_address(0) - own.span.lowest;
    return left < own.span.size ? left : unknown;
}

size_t th_stack_left(void)
{
    size_t left = left_or(SIZE_MAX);
    if (!own.is_main)
        return left;
    if (left < TH_STACK_PER_CALL)
        measure(); /* setrlimit may have given it more */
    if (own.span.size > TH_STACK_PER_CALL)
        th_roomy_stack =
            (th_stack_span){own.span.lowest + TH_STACK_PER_CALL, own.span.size - TH_STACK_PER_CALL};
    return left_or(SIZE_MAX);
}

bool th_call_with_stack(size_t bytes, void *(*function)(void *), void *argument)
{
    if (bytes == 0 || bytes <= left_or(0)) {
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
