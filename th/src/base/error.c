#include "base/error.h"

#include <errno.h>

static _Thread_local th_error last_error;

th_error *th_last_error(void)
{
    return &last_error;
}

void th_vrecord_error(const char *file, int line, th_status status, int argument,
                      const char *format, va_list values)
{
    /* Built in a local, because a value may point into the last message. */
    th_error error = {status, argument, status == TH_ESYSTEM ? errno : 0, line, file, ""};
    vsnprintf(error.message, sizeof error.message, format, values);
    if (status == TH_ESYSTEM) {
        size_t used = strlen(error.message);
        snprintf(error.message + used, sizeof error.message - used, ": %s",
                 strerror(error.system_error));
    }
    last_error = error;
}

void th_record_error(const char *file, int line, th_status status, int argument, const char *format,
                     ...)
{
    va_list values;
    va_start(values, format);
    th_vrecord_error(file, line, status, argument, format, values);
    va_end(values);
}
