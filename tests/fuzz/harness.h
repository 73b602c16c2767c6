/* What the C harnesses share: the input as a stream of choices, and a count of errors. */
#pragma once

#include <TH/TH.h>
#include <assert.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/compiler.h"

typedef struct {
    const uint8_t *data;
    size_t size;
} input;

/* Zeros follow the end, so that every input means something. */
static void take_bytes(input *from, void *to, size_t count)
{
    size_t there = count < from->size ? count : from->size;
    memcpy(to, from->data, there);
    memset((char *)to + there, 0, count - there);
    from->data += there;
    from->size -= there;
}

static unsigned take(input *from, size_t bytes)
{
    unsigned number = 0;
    take_bytes(from, &number, bytes);
    return number;
}

static long errors;

static void count_error(const char *message, void *context)
{
    (void)context;
    assert(*message);
    errors++;
}

static void count_argument_error(int argument, const char *message, void *context)
{
    (void)argument;
    count_error(message, context);
}

int LLVMFuzzerInitialize(void)
{
    THSetDefaultErrorHandler(count_error, NULL);
    THSetDefaultArgErrorHandler(count_argument_error, NULL);
    return 0;
}
