// Runs a block's threads one after another, from barrier to barrier.
#include "grid.h"

#include <setjmp.h>
#include <ucontext.h>

#include <cstdio>
#include <cstdlib>

namespace
{
enum { MOST_THREADS = 1024, STACK_BYTES = 32 << 10 };

// A context starts each fibre on its stack. After that, jumps switch with no system call.
struct Fibre {
    jmp_buf resume;
    bool exists, is_waiting;
    char stack[STACK_BYTES];
} fibres[MOST_THREADS], *running;

jmp_buf scheduler;
const Kernel *launched;
const void *const *given;

void yield()
{
    if (!_setjmp(running->resume))
        _longjmp(scheduler, 1);
}

void barrier()
{
    running->is_waiting = true;
    yield();
}

void serve()
{
    for (;; yield())
        launched->run(given);
}

// Gives whether the thread stopped at a barrier.
bool advance(unsigned thread)
{
    running = &fibres[thread];
    running->is_waiting = false;
    launched->place->thread = {thread, 0, 0};
    if (_setjmp(scheduler))
        return running->is_waiting;
    if (running->exists)
        _longjmp(running->resume, 1);
    ucontext_t start;
    getcontext(&start);
    start.uc_stack = {running->stack, 0, STACK_BYTES};
    makecontext(&start, serve, 0);
    running->exists = true;
    setcontext(&start);
    abort();
}

// The order may change at any barrier, so that one that is missing shows.
void run_block(unsigned threads)
{
    for (unsigned waiting = threads; waiting > 0;) {
        waiting = 0;
        bool backwards = rand() % 2;
        for (unsigned i = 0; i < threads; i++)
            waiting += advance(backwards ? threads - 1 - i : i);
        if (waiting % threads != 0) {
            fprintf(stderr, "only %u of %u threads reached a barrier\n", waiting, threads);
            abort();
        }
    }
}
} // namespace

void run_grid(const Kernel &kernel, unsigned across, unsigned down, unsigned threads,
              const void *const *arguments)
{
    launched = &kernel;
    given = arguments;
    *kernel.place = {.grid = {across, down, 1}, .barrier = barrier};
    for (unsigned y = down; y-- > 0;)
        for (unsigned x = across; x-- > 0;) {
            kernel.place->block = {x, y, 0};
            run_block(threads);
        }
}
