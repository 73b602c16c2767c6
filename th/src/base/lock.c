#include "base/lock.h"

#include <pthread.h>

static pthread_mutex_t locks[TH_LOCK_COUNT] = {[0 ... TH_LOCK_COUNT - 1] =
                                                   PTHREAD_MUTEX_INITIALIZER};

void th_lock(th_lock_id id)
{
    pthread_mutex_lock(&locks[id]);
}

void th_unlock(th_lock_id id)
{
    pthread_mutex_unlock(&locks[id]);
}

static void lock_all(void)
{
    for (th_lock_id id = 0; id < TH_LOCK_COUNT; id++)
        th_lock(id);
}

static void unlock_all(void)
{
    for (th_lock_id id = 0; id < TH_LOCK_COUNT; id++)
        th_unlock(id);
}

__attribute__((constructor)) static void register_fork_handlers(void)
{
    pthread_atfork(lock_all, unlock_all, unlock_all);
}
