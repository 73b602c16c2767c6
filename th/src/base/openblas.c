#include "base/openblas.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "base/cpu.h"
#include "base/threads.h"

#define FILE_NAME "libpyth_openblas.so"

/* OpenBLAS ends the process if it runs out of buffers. It has 128, half for its own threads. */
enum { MOST_CALLERS = 60 };

static char path[PATH_MAX + sizeof FILE_NAME] = FILE_NAME;
static char failure[TH_MESSAGE_SIZE / 2];

static th_blas singles, doubles;
static float (*single_dot)(const int *, const void *, const int *, const void *, const int *);
static void (*set_threads)(int count);

static sem_t vacancies;
static pthread_mutex_t forking = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t threading = PTHREAD_MUTEX_INITIALIZER;
static int threaded_callers;
static _Thread_local bool inside, exiting;

/* At once, since our own path may be relative to a directory that the program goes on to leave. */
__attribute__((constructor)) static void find_beside_library(void)
{
    Dl_info self;
    char own[PATH_MAX];
    if (dladdr(path, &self) && realpath(self.dli_fname, own)) {
        strrchr(own, '/')[1] = '\0';
        snprintf(path, sizeof path, "%s" FILE_NAME, own);
    }
}

void th_blas_enter(void)
{
    while (!exiting && sem_wait(&vacancies) != 0)
        continue;
    inside = true;
}

void th_blas_leave(void)
{
    inside = false;
    if (!exiting)
        sem_post(&vacancies);
}

/* Its threads wait for each other by spinning, so two on one core take seconds over small work. */
int th_blas_thread_count(void)
{
    return th_min(th_thread_count(), th_core_count());
}

static void count_threaded_callers(int change)
{
    pthread_mutex_lock(&threading);
    threaded_callers += change;
    set_threads(threaded_callers > 0 ? th_blas_thread_count() : 1);
    pthread_mutex_unlock(&threading);
}

void th_blas_enter_threaded(void)
{
    th_blas_enter();
    count_threaded_callers(1);
}

void th_blas_leave_threaded(void)
{
    count_threaded_callers(-1);
    th_blas_leave();
}

/* A call in progress holds locks that the child would need, and threads that OpenBLAS's own fork
 * handler would stop under it. */
static void close_for_fork(void)
{
    pthread_mutex_lock(&forking);
    for (int i = 0; i < MOST_CALLERS; i++)
        th_blas_enter();
}

static void reopen_in_parent(void)
{
    for (int i = 0; i < MOST_CALLERS; i++)
        th_blas_leave();
    pthread_mutex_unlock(&forking);
}

static void reopen_in_child(void)
{
    inside = false;
    sem_init(&vacancies, 0, MOST_CALLERS);
    pthread_mutex_unlock(&forking);
}

/* OpenBLAS's destructor takes its threads and buffers away, so other threads must stay out. */
static void close_for_exit(void)
{
    if (inside)
        return; /* OpenBLAS exits when it cannot map a buffer, and this caller will never leave */
    close_for_fork();
    pthread_mutex_unlock(&forking);
    th_set_thread_count(1);
    exiting = true;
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

/* The status that each routine returns says as much, without writing to the program's output. */
static void ignore_complaint(const char *routine, const int *argument, size_t length)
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
#define FIND_BOTH(name, ...)                                                                       \
    singles.name = find(library, "scipy_s" #name "_");                                             \
    doubles.name = find(library, "scipy_d" #name "_");
    TH_FOR_EACH_BLAS_ROUTINE(FIND_BOTH)
    single_dot = find(library, "scipy_sdot_");
    singles.dot = widened_dot;
    doubles.dot = find(library, "scipy_ddot_");
    set_threads = find(library, "scipy_openblas_set_num_threads");
    void *(*set_complaint_handler)(void *) = find(library, "scipy_openblas_set_xerbla");
    if (failure[0])
        return;

    set_threads(1);
    set_complaint_handler(ignore_complaint);
    sem_init(&vacancies, 0, MOST_CALLERS);
    /* Registered after OpenBLAS's handler, so it runs before. */
    pthread_atfork(close_for_fork, reopen_in_parent, reopen_in_child);
    atexit(close_for_exit);
}

th_status th_blas_open(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return failure[0] ? th_fail(TH_EFOREIGN, "cannot load OpenBLAS: %s", failure) : TH_OK;
}

const th_blas *th_blas_for(long item_size)
{
    return item_size == sizeof(float) ? &singles : &doubles;
}
