// What the stand-in and a kernel that it has compiled share. This includes nothing, for speed.
#pragma once

struct Triple {
    unsigned x, y, z;
};

struct Place {
    Triple thread, block, grid;
    void (*barrier)();
};

struct Kernel {
    void (*run)(const void *const *arguments); // one thread
    Place *place;
    unsigned long sizes[4]; // of its parameters, up to a 0
    int device;
};

void run_grid(const Kernel &kernel, unsigned across, unsigned down, unsigned threads,
              const void *const *arguments);
