/* Drives RAISES and SURVIVES_LACK_OF_MEMORY. A trial is one run of their statement. */
#include <unistd.h>

#include "harness.h"

enum { JUMPS, RETURNS, EXITS, WAYS };
enum { HANDLER_EXITED = 42 };

jmp_buf trial_landing;

static struct {
    const char *where, *text;
    int argument;
    bool starves;
    long number; /* of the trial under way, or -1 before the first */
    int raised;
    uint64_t fingerprint;
    resources held;
} trial;

static int way(void)
{
    return trial.number % WAYS;
}

static void check_nothing_changed(void)
{
    if (fingerprint_of_operands() != trial.fingerprint)
        fail(trial.where, "an operand changed in trial %ld", trial.number);
    check_resources(trial.where, trial.held);
}

static void on_argument_error(int argument, const char *message, void *data)
{
    CHECK(data == &trial);
    if (argument != trial.argument || !strstr(message, trial.text))
        fail(trial.where, "wanted argument %d and \"%s\", got %d and \"%s\"", trial.argument,
             trial.text, argument, message);
    check_nothing_changed();
    trial.raised++;
    if (way() == JUMPS)
        longjmp(trial_landing, 1);
    if (way() == EXITS)
        _exit(HANDLER_EXITED);
}

static void on_general_error(const char *message, void *data)
{
    on_argument_error(GENERAL, message, data);
}

void expect_error(const char *where, int argument, const char *text)
{
    trial.where = where;
    trial.argument = argument;
    trial.text = text;
    trial.starves = false;
    trial.number = -1;
    trial.fingerprint = fingerprint_of_operands();
    trial.held = resources_held();
    THSetErrorHandler(on_general_error, &trial);
    THSetArgErrorHandler(on_argument_error, &trial);
}

void expect_failed_allocations(const char *where)
{
    expect_error(where, GENERAL, "memory");
    trial.starves = true;
}

bool trial_has_raised(void)
{
    return trial.raised > 0;
}

static bool finish(void)
{
    fail_allocation(0, false);
    THSetErrorHandler(NULL, NULL);
    THSetArgErrorHandler(NULL, NULL);
    return false;
}

/* Returns false in the parent of a trial that exits, once that is over. */
static bool begin_trial(void)
{
    trial.number++;
    trial.raised = 0;
    pid_t child = way() == EXITS ? fork() : 0;
    if (child != 0) {
        check_equal(trial.where, "the exit status", wait_for(child), HANDLER_EXITED);
        return false;
    }
    if (trial.starves)
        fail_allocation(1 + trial.number / (2 * WAYS), trial.number / WAYS % 2);
    return true;
}

bool next_trial(void)
{
    if (trial.number >= 0) {
        if (trial.starves && !allocation_has_failed() && !trial.raised && way() == JUMPS) {
            if (trial.number == 0)
                fail(trial.where, "the statement allocates nothing");
            return finish();
        }
        check_equal(trial.where, "the number of errors", trial.raised, 1);
        if (trial.starves && !allocation_has_failed())
            fail(trial.where, "the statement fails even with all its memory");
        check_nothing_changed();
    }
    if (begin_trial())
        return true;
    return trial.starves ? begin_trial() : finish();
}
