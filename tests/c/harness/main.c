/* Running tests, and their checks. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

enum { MAX_TESTS = 512, MAX_THREADS = 16, SKIPPED = 77, SECONDS_FOR_A_CHILD = 60 };

static struct {
    const char *name, *type;
    void (*body)(void);
} tests[MAX_TESTS];
static int test_count;
static const char *current_type = "Real";

void add_test(const char *name, const char *type, void (*body)(void))
{
    CHECK(test_count < MAX_TESTS);
    tests[test_count].name = name;
    tests[test_count].type = type;
    tests[test_count++].body = body;
}

void fail(const char *where, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    fprintf(stderr, "%s: failed: ", where);
    vfprintf(stderr, format, values);
    va_end(values);
    /* Outside a generic pass, the name `Real` does not expand. */
    fprintf(stderr, strcmp(current_type, "Real") ? " (for %s)\n" : "\n", current_type);
    _exit(1);
}

void skip(const char *reason)
{
    fprintf(stderr, "%s\n", reason);
    _exit(SKIPPED);
}

void check_equal(const char *where, const char *expression, long double got, long double want)
{
    if (got != want)
        fail(where, "%s is %.20Lg, not %.20Lg", expression, got, want);
}

void check_text(const char *where, const char *got, const char *want)
{
    if (strcmp(got, want) != 0)
        fail(where, "got \"%s\", not \"%s\"", got, want);
}

void check_longs(const char *where, const long *got, long count, const long *want, long wanted)
{
    check_equal(where, "the length", count, wanted);
    for (long i = 0; i < count; i++)
        if (got[i] != want[i])
            fail(where, "entry %ld is %ld, not %ld", i, got[i], want[i]);
}

int wait_for(pid_t child)
{
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    if (!WIFEXITED(status))
        fail(HERE, "a child died of signal %d", WTERMSIG(status));
    return WEXITSTATUS(status);
}

int status_of_child(void (*body)(void *context), void *context)
{
    pid_t child = fork();
    if (child == 0) {
        alarm(SECONDS_FOR_A_CHILD);
        body(context);
        _exit(0);
    }
    return wait_for(child);
}

void run_on_threads(int count, void *(*body)(void *context), void *context)
{
    pthread_t threads[MAX_THREADS];
    CHECK(count <= MAX_THREADS);
    for (int i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], NULL, body, context) == 0);
    for (int i = 0; i < count; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}

int main(int argc, char **argv)
{
    int ran = 0;
    for (int i = 0; argc == 2 && i < test_count; i++) {
        if (strcmp(tests[i].name, argv[1]) != 0)
            continue;
        current_type = tests[i].type;
        resources before = resources_held();
        tests[i].body();
        free_operands();
        check_resources("the end of the test", before);
        ran++;
    }
    if (ran == 0)
        fail(argv[0], "give the name of one test");
    return 0;
}
