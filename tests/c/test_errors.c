/* How an error reaches a handler. */
#include <fcntl.h>
#include <unistd.h>

#include "base/raise.h"
#include "harness/harness.h"

typedef struct {
    int calls, argument;
    char message[4096];
} report;

static void note_argument_error(int argument, const char *message, void *data)
{
    report *seen = data;
    seen->calls++;
    seen->argument = argument;
    snprintf(seen->message, sizeof seen->message, "%s", message);
}

static void note_error(const char *message, void *data)
{
    note_argument_error(GENERAL, message, data);
}

static void raise_general(void *context)
{
    (void)context;
    _THError("client.c", 12, "broke at step %d", 3);
}

static void raise_argument(void *context)
{
    (void)context;
    _THArgCheck("client.c", 34, 0, 5, "too %s", "wide");
}

static void *raise_both(void *context)
{
    raise_general(context);
    raise_argument(context);
    return NULL;
}

TEST(message_ends_with_the_file_and_line)
{
    RAISES(GENERAL, "broke at step 3 at client.c:12", raise_general(NULL));
    RAISES(5, "too wide at client.c:34", raise_argument(NULL));
    RAISES(GENERAL, "lost at " HERE, THError("lost"));
}

TEST(any_argument_number_reaches_the_argument_handler)
{
    for (int number = -2; number <= 1; number++)
        RAISES(number, "refused", THArgCheck(false, number, "refused"));
}

TEST(failed_assertion_names_its_expression)
{
    int rows = 2;
    RAISES(GENERAL, "rows % 2 == 1", THAssert(rows % 2 == 1));
    RAISES(GENERAL, "got 2 rows", THAssertMsg(rows == 3, "got %d rows", rows));
}

TEST(checks_that_hold_raise_nothing)
{
    report seen = {0};
    THSetErrorHandler(note_error, &seen);
    THSetArgErrorHandler(note_argument_error, &seen);
    THArgCheck(1L << 32, 1, "a condition is not narrowed to int");
    THAssert(&seen.calls != &seen.argument);
    THAssertMsg(0.5, "nor truncated");
    CHECK_EQUAL(seen.calls, 0);
}

TEST(long_message_is_cut_but_keeps_its_place)
{
    RAISES(GENERAL, " at client.c:7", _THError("client.c", 7, "%*d", 100000, 1));
    RAISES(GENERAL, " at client.c:8", _THAssertionFailed("client.c", 8, "x", "%*d", 100000, 1));
}

static void raise_into_a_file(void *is_general)
{
    CHECK(freopen("printed", "w", stdout));
    (is_general ? raise_general : raise_argument)(NULL);
}

static bool printed(const char *text)
{
    char contents[256] = "";
    int fd = open("printed", O_RDONLY);
    CHECK(read(fd, contents, sizeof contents - 1) > 0);
    close(fd);
    return strstr(contents, text);
}

TEST(without_a_handler_an_error_prints_and_exits_with_255)
{
    CHECK_EQUAL(status_of_child(raise_into_a_file, "general"), 255);
    CHECK(printed("broke at step 3"));
    CHECK_EQUAL(status_of_child(raise_into_a_file, NULL), 255);
    CHECK(printed("argument 5") && printed("too wide"));
}

TEST(clearing_the_default_handlers_restores_the_built_in_ones)
{
    report seen = {0};
    THSetDefaultErrorHandler(note_error, &seen);
    THSetDefaultArgErrorHandler(note_argument_error, &seen);
    THSetDefaultErrorHandler(NULL, NULL);
    THSetDefaultArgErrorHandler(NULL, NULL);
    CHECK_EQUAL(status_of_child(raise_into_a_file, "general"), 255);
    CHECK_EQUAL(status_of_child(raise_into_a_file, NULL), 255);
}

TEST(default_handlers_serve_only_threads_without_their_own)
{
    report own = {0}, shared = {0};
    THSetErrorHandler(note_error, &own);
    THSetArgErrorHandler(note_argument_error, &own);
    THSetDefaultErrorHandler(note_error, &shared);
    THSetDefaultArgErrorHandler(note_argument_error, &shared);

    raise_both(NULL);
    CHECK(own.calls == 2 && shared.calls == 0);
    run_on_threads(1, raise_both, NULL);
    CHECK(own.calls == 2 && shared.calls == 2);
}

TEST(clearing_one_handler_of_a_thread_keeps_its_other)
{
    report own = {0}, shared = {0};
    THSetDefaultErrorHandler(note_error, &shared);
    THSetErrorHandler(note_error, &own);
    THSetArgErrorHandler(note_argument_error, &own);
    THSetErrorHandler(NULL, NULL);

    raise_both(NULL);
    CHECK(shared.calls == 1 && shared.argument == GENERAL);
    CHECK(own.calls == 1 && own.argument == 5);
}

static void pass_on(int argument, const char *message, void *data)
{
    THSetErrorHandler(note_error, data);
    _THError("handler.c", 1, "argument %d: %s", argument, message);
}

TEST(handler_may_set_handlers_and_raise_again)
{
    report seen = {0};
    THSetArgErrorHandler(pass_on, &seen);
    raise_argument(NULL);
    CHECK_TEXT(seen.message, "argument 5: too wide at client.c:34 at handler.c:1");
}

static void catch_then_raise(void *inner_status)
{
    *(th_status *)inner_status = th_catch(raise_argument, NULL);
    raise_general(NULL);
}

TEST(innermost_catch_frame_takes_an_error_before_any_handler)
{
    th_status inner = TH_OK;
    CHECK_EQUAL(th_catch(catch_then_raise, &inner), TH_EFOREIGN);
    CHECK_EQUAL(inner, TH_EVALUE);
    CHECK_TEXT(th_last_error()->message, "broke at step 3");
    RAISES(GENERAL, "broke", raise_general(NULL));
}
