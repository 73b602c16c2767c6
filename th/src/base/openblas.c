#include "base/openblas.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "base/cpu.h"
#include "base/openblas_memory.h"
#include "base/threads.h"

#define FILE_NAME "libpyth_openblas.so"

/* OpenBLAS ends the process if it runs out of buffers. */
enum { MAX_CALLERS = TH_BLAS_MAX_BUFFERS / 2 - 4 };

/* The library's code, and the buffer that it maps as it loads. */
enum { BYTES_TO_LOAD = (32 << 20) + TH_BLAS_BUFFER_BYTES };

static char path[PATH_MAX + sizeof FILE_NAME] = FILE_NAME;
static char failure[TH_MESSAGE_SIZE / 2];

static th_blas singles, doubles, complex_singles, complex_doubles;
static float (*single_dot)(const int *, const void *, const int *, const void *, const int *);
static void (*set_threads)(int count);

/* One slot for each caller that has had a buffer reserved. */
static sem_t free_slots;
static pthread_mutex_t slots_lock = PTHREAD_MUTEX_INITIALIZER; /* guards the next two */
static int slots;
static bool is_closed;

static pthread_mutex_t threads_lock = PTHREAD_MUTEX_INITIALIZER; /* guards the next four */
static int threaded_callers;
static int workers_started, workers_running; /* a fork stops them all */
static int worker_buffers = 1;

static _Thread_local struct {
    bool is_inside, is_threaded;
} caller;
static _Atomic pthread_t exiting_thread;

/* At load, since our own path may be relative to a directory that the program later leaves. */
__attribute__((constructor)) static void find_beside_library(void)
{
    Dl_info self;
    char own[PATH_MAX];
    if (dladdr(path, &self) && realpath(self.dli_fname, own)) {
        strrchr(own, '/')[1] = '\0';
        snprintf(path, sizeof path, "%s" FILE_NAME, own);
    }
}

static void wait_for_slot(void)
{
    while (sem_wait(&free_slots) != 0)
        continue;
}

static bool add_slot(void)
{
    pthread_mutex_lock(&slots_lock);
    bool added = !is_closed && slots < MAX_CALLERS && th_blas_reserve_buffer();
    slots += added;
    pthread_mutex_unlock(&slots_lock);
    return added;
}

/* Without the memory for another buffer, callers take turns. */
void th_blas_enter(void)
{
    if (exiting_thread != pthread_self() && sem_trywait(&free_slots) != 0 && !add_slot())
        wait_for_slot();
    th_blas_prepare_thread();
    caller.is_inside = true;
}

void th_blas_leave(void)
{
    caller.is_inside = false;
    if (exiting_thread != pthread_self())
        sem_post(&free_slots);
}

/* Its threads spin-wait for each other, so two on one core take seconds over small work. */
int th_blas_thread_count(void)
{
    return th_min(th_thread_count(), th_core_count());
}

static void *pass_through(void *gate)
{
    pthread_mutex_lock(gate);
    pthread_mutex_unlock(gate);
    return NULL;
}

/* OpenBLAS hangs or exits if a thread does not start, so as many are tried out first. The caller's
 * own stack must also have room to grow. */
static bool can_start(int count)
{
    static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
    pthread_t threads[TH_MAX_THREADS];
    int started = 0;
    pthread_mutex_lock(&gate);
    while (started < count && pthread_create(&threads[started], NULL, pass_through, &gate) == 0)
        started++;
    bool can = started == count && th_blas_can_map(TH_THREADED_LU_STACK);
    pthread_mutex_unlock(&gate);
    while (started > 0)
        pthread_join(threads[--started], NULL);
    return can;
}

static bool reserve_for_workers(int count)
{
    count = th_max(count, workers_started);
    while (worker_buffers < count && th_blas_reserve_buffer())
        worker_buffers++;
    if (worker_buffers < count || !can_start(count - workers_running))
        return false;
    workers_started = workers_running = count;
    return true;
}

/* Without the memory or the threads, the caller works alone. */
void th_blas_enter_threaded(void)
{
    th_blas_enter();
    int threads = th_min(th_blas_thread_count(), TH_BLAS_MAX_BUFFERS / 2);
    pthread_mutex_lock(&threads_lock);
    caller.is_threaded = threads > 1 && reserve_for_workers(threads - 1);
    if (caller.is_threaded) {
        threaded_callers++;
        set_threads(threads);
    }
    pthread_mutex_unlock(&threads_lock);
}

void th_blas_leave_threaded(void)
{
    pthread_mutex_lock(&threads_lock);
    if (caller.is_threaded && --threaded_callers == 0)
        set_threads(1);
    pthread_mutex_unlock(&threads_lock);
    th_blas_leave();
}

/* A call in progress holds locks that the child would need, and threads that OpenBLAS's own fork
 * handler would stop under it. */
static void close_for_fork(void)
{
    pthread_mutex_lock(&slots_lock);
    for (int i = 0; i < slots && !is_closed; i++)
        wait_for_slot();
    workers_running = 0;
}

static void reopen_in_parent(void)
{
    for (int i = 0; i < slots && !is_closed; i++)
        sem_post(&free_slots);
    pthread_mutex_unlock(&slots_lock);
}

static void reopen_in_child(void)
{
    sem_init(&free_slots, 0, slots);
    pthread_mutex_unlock(&slots_lock);
}

/* OpenBLAS's destructor takes its threads and buffers away, so other threads must stay out. */
static void close_for_exit(void)
{
    if (caller.is_inside)
        return; /* OpenBLAS or a signal handler is exiting, and this caller will never leave */
    close_for_fork();
    is_closed = true;
    pthread_mutex_unlock(&slots_lock);
    th_set_thread_count(1);
    exiting_thread = pthread_self();
}

/* Its kernels for Arm's matrix extension give wrong products when two threads call at once. */
static void *open_with_safe_kernels(void)
{
#ifdef __aarch64__
    const unsigned long has_sme = 1UL << 23;
    if ((getauxval(AT_HWCAP2) & has_sme) && !getenv("OPENBLAS_CORETYPE")) {
        setenv("OPENBLAS_CORETYPE", "neoversen1", 0);
        void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        unsetenv("OPENBLAS_CORETYPE");
        return library;
    }
#endif
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

/* As it loads, OpenBLAS starts a spinning thread for each core that it sees. So it sees one. */
static void *open_without_threads(void)
{
    cpu_set_t allowed, one;
    CPU_ZERO(&one);
    CPU_SET(th_max(sched_getcpu(), 0), &one);
    bool narrowed = sched_getaffinity(0, sizeof allowed, &allowed) == 0 &&
                    sched_setaffinity(0, sizeof one, &one) == 0;
    void *library = open_with_safe_kernels();
    if (narrowed)
        sched_setaffinity(0, sizeof allowed, &allowed);
    return library;
}

static void *find(void *library, const char *name)
{
    void *function = dlsym(library, name);
    if (!function)
        snprintf(failure, sizeof failure, "it lacks %s", name);
    return function;
}

static double widened_dot(const int *n, const void *x, const int *x_step, const void *y,
                          const int *y_step)
{
    return single_dot(n, x, x_step, y, y_step);
}

/* Each routine's `info` reports a bad argument, so nothing needs printing. */
static void ignore_xerbla(const char *routine, const int *argument, size_t length)
{
    (void)routine, (void)argument, (void)length;
}

static void load(void)
{
    void *library = open_without_threads();
    if (!library) {
        snprintf(failure, sizeof failure, "%s", dlerror());
        return;
    }
#define FIND_REAL(name, ...)                                                                       \
    singles.name = find(library, "scipy_s" #name "_");                                             \
    doubles.name = find(library, "scipy_d" #name "_");
#define FIND_COMPLEX_AS(field, prefix, name)                                                       \
    complex_singles.field = find(library, prefix "c" name);                                        \
    complex_doubles.field = find(library, prefix "z" name);
#define FIND_ALL(name, ...) FIND_REAL(name) FIND_COMPLEX_AS(name, "scipy_", #name "_")
#define FIND_COMPLEX(name, ...) FIND_COMPLEX_AS(complexes.name, "scipy_", #name "_")
    TH_FOR_EACH_BLAS_ROUTINE(FIND_ALL)
    TH_FOR_EACH_REAL_ROUTINE(FIND_REAL)
    TH_FOR_EACH_COMPLEX_ROUTINE(FIND_COMPLEX)
    /* Fortran compilers disagree on how to return a complex number. */
    FIND_COMPLEX_AS(complexes.dotu, "scipy_cblas_", "dotu_sub")
    FIND_COMPLEX_AS(complexes.dotc, "scipy_cblas_", "dotc_sub")
    single_dot = find(library, "scipy_sdot_");
    singles.dot = widened_dot;
    doubles.dot = find(library, "scipy_ddot_");
    set_threads = find(library, "scipy_openblas_set_num_threads");
    void *(*set_xerbla)(void *) = find(library, "scipy_openblas_set_xerbla");
    if (failure[0])
        return;

    set_threads(1);
    set_xerbla(ignore_xerbla);
    th_blas_manage_memory(library);
    sem_init(&free_slots, 0, 0);
    /* Registered after OpenBLAS's handler, so it runs before. */
    pthread_atfork(close_for_fork, reopen_in_parent, reopen_in_child);
    atexit(close_for_exit);
}

static th_status out_of_memory(int bytes)
{
    return th_fail(TH_ENOMEM,
                   "not enough memory for OpenBLAS, which needs another %d MB of address space",
                   bytes >> 20);
}

/* After a lack of memory, a later call tries again. */
static th_status load_and_reserve(void)
{
    static bool was_tried;
    if (!was_tried) {
        if (!th_blas_can_map(BYTES_TO_LOAD))
            return out_of_memory(BYTES_TO_LOAD);
        was_tried = true;
        load();
    }
    if (failure[0])
        return th_fail(TH_EFOREIGN, "cannot load OpenBLAS: %s", failure);
    if (!add_slot())
        return out_of_memory(TH_BLAS_BUFFER_BYTES);
    sem_post(&free_slots);
    return TH_OK;
}

th_status th_blas_open(void)
{
    static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
    static atomic_bool is_open;
    if (!is_open) {
        pthread_mutex_lock(&opening);
        th_status status = is_open ? TH_OK : load_and_reserve();
        is_open = status == TH_OK;
        pthread_mutex_unlock(&opening);
        TH_TRY(status);
    }
    return th_blas_reserve_headroom() ? TH_OK : out_of_memory(TH_BLAS_HEADROOM_BYTES);
}

const th_blas *th_blas_for(long item_size, bool is_complex)
{
    if (is_complex)
        return item_size == 2 * sizeof(float) ? &complex_singles : &complex_doubles;
    return item_size == sizeof(float) ? &singles : &doubles;
}
