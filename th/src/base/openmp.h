/* A client's OpenMP. The library itself neither links nor loads one. */
#pragma once

/* For the calling thread, in each OpenMP runtime that the process has loaded. */
void th_set_openmp_thread_count(int count);
