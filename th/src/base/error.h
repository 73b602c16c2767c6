/* The engine reports failure as a status and a thread-local record. Raising is a separate step,
 * taken only once all locks and memory are released. */
#pragma once

#include <TH/THGeneral.h>

#include "base/compiler.h"

typedef enum {
    TH_OK,
    TH_EINDEX,
    TH_EVALUE,
    TH_ETYPE,
    TH_EOVERFLOW,
    TH_EZERODIV,
    TH_EPINNED,
    TH_ENOMEM,
    TH_ESYSTEM,
    TH_EFOREIGN, /* raised by someone else's code, through THError */
    TH_EDEVICE,
    TH_EDEVICE_FULL,
    TH_EHOST_ONLY,
} th_status;

enum { TH_NO_ARGUMENT = INT_MIN, TH_MESSAGE_SIZE = 2048 };

typedef struct {
    th_status status;
    int argument; /* the number for Torch7's argument handler, or TH_NO_ARGUMENT */
    int system_error;
    int line;
    const char *file;
    char message[TH_MESSAGE_SIZE];
} th_error;

TH_ENGINE th_error *th_last_error(void);

void th_vrecord_error(const char *file, int line, th_status status, int argument,
                      const char *format, va_list values);
__attribute__((cold, format(printf, 5, 6))) void th_record_error(const char *file, int line,
                                                                 th_status status, int argument,
                                                                 const char *format, ...);

/* Each records a failure and evaluates to its status. TH_ESYSTEM appends the text of errno. */
#define th_fail_argument(argument, status, ...)                                                    \
    (th_record_error(__FILE__, __LINE__, status, argument, __VA_ARGS__), status)
#define th_fail(status, ...) th_fail_argument(TH_NO_ARGUMENT, status, __VA_ARGS__)

/* Passes `status` on, and attributes a failure to one of Torch7's argument numbers. */
static inline th_status th_in_argument(int argument, th_status status)
{
    if (status != TH_OK)
        th_last_error()->argument = argument;
    return status;
}

#define TH_TRY(call)                                                                               \
    do {                                                                                           \
        th_status failure_ = (call);                                                               \
        if (TH_UNLIKELY(failure_ != TH_OK))                                                        \
            return failure_;                                                                       \
    } while (0)
