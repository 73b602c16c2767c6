// A stand-in for NVIDIA's libraries, built against their headers. It runs our kernels on the CPU,
// which checks their logic and our use of the interfaces, and proves nothing about a GPU.
//
// It is stricter than the real thing. The host cannot read device memory, queued work waits for as
// long as the interface allows, and work sees only the allocations that it was pointed to.
#pragma once

#include <functional>
#include <mutex>
#include <vector>

extern std::recursive_mutex stand_in_lock;
#define LOCKED std::lock_guard<std::recursive_mutex> locked(stand_in_lock)

// The device of the thread's context, or -1.
int current_device();
// Whether the bytes lie inside one allocation of that device.
bool is_on_device(const void *start, size_t bytes, int device);
// Queues work that uses the allocations at these addresses.
void enqueue(std::vector<const void *> used, std::function<void()> work);
// Counts a call, and gives the error that a test has planned for it, or 0.
int note_call(const char *function);

#define CALLED                                                                                     \
    LOCKED;                                                                                        \
    if (int planned = note_call(__func__))                                                         \
    return (Result)planned
