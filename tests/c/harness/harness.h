/* What the C tests share. A program runs the tests of one name, given on its command line, in a
 * scratch folder. */
#pragma once

#include <TH/TH.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* In a generic file, each pass adds one more test of the same name. A test fails if it ends with
 * more or fewer blocks, descriptors or mappings than it began with. */
#define TEST(name) DEFINE_TEST(#name, TH_CONCAT_3(name, _, __COUNTER__))
#define DEFINE_TEST(name, function)                                                                \
    static void function(void);                                                                    \
    __attribute__((constructor)) static void TH_CONCAT_2(add_, function)(void)                     \
    {                                                                                              \
        add_test(name, TH_CONCAT_STRING_2(Real, ), function);                                      \
    }                                                                                              \
    static void function(void)
void add_test(const char *name, const char *type, void (*body)(void));

#define HERE __FILE__ ":" TH_CONCAT_STRING_2(__LINE__, )
#define CHECK(...) ((__VA_ARGS__) ? (void)0 : fail(HERE, "%s", #__VA_ARGS__))
#define CHECK_EQUAL(got, want) check_equal(HERE, #got, got, want)
#define CHECK_TEXT(got, want) check_text(HERE, got, want)
__attribute__((noreturn, format(printf, 2, 3))) void fail(const char *where, const char *format,
                                                          ...);
__attribute__((noreturn)) void skip(const char *reason);
void check_equal(const char *where, const char *expression, long double got, long double want);
void check_text(const char *where, const char *got, const char *want);

#define COUNT(array) ((long)(sizeof(array) / sizeof *(array)))
#define LONGS(...) ((long[]){__VA_ARGS__})

/* Runs `body` in a forked child, and gives its exit status. Returning from `body` gives 0. */
int status_of_child(void (*body)(void *context), void *context);
int wait_for(pid_t child);
void run_on_threads(int count, void *(*body)(void *context), void *context);

/* Operands. Each macro gives back its argument, which is freed when the test ends. Until then, no
 * error may change it. */
#define TENSOR(t) ((__typeof__(t))own_tensor(t, sizeof *(t)->storage->data))
#define STORAGE(s) ((__typeof__(s))own_storage(s, sizeof *(s)->data))
#define SIZES(...) long_storage(LONGS(__VA_ARGS__), COUNT(LONGS(__VA_ARGS__)))
void *own_tensor(void *tensor, long item_size);
void *own_storage(void *storage, long item_size);
THLongStorage *long_storage(const long *numbers, long count);
THGenerator *seeded(unsigned long seed);
/* Elements 0, 1, 2 and so on, in row-major order. */
THFloatTensor *counting_matrix(long rows, long columns);
THFloatTensor *counting_vector(long size);
uint64_t fingerprint_of_operands(void);
void free_operands(void);

#define CHECK_SIZES(t, ...) CHECK_LONGS((t)->size, (t)->nDimension, __VA_ARGS__)
#define CHECK_STRIDES(t, ...) CHECK_LONGS((t)->stride, (t)->nDimension, __VA_ARGS__)
#define CHECK_LONGS(got, count, ...)                                                               \
    check_longs(HERE, got, count, LONGS(__VA_ARGS__), COUNT(LONGS(__VA_ARGS__)))
void check_longs(const char *where, const long *got, long count, const long *want, long wanted);

/* Resources, counted by wrapping the C library at link time. */
typedef struct {
    long blocks, descriptors, mappings;
} resources;

resources resources_held(void);
void check_resources(const char *where, resources before);
/* Fails the `nth` allocation from now, and all later ones if `lasting`. An `nth` of 0 fails none.
 */
void fail_allocation(long nth, bool lasting);
bool allocation_has_failed(void);

/* Errors. The statement runs three times: with a handler that jumps, one that returns and one that
 * exits. Each time it must raise once, with `text` in the message, changing no operand and holding
 * nothing. A CHECK around the call sees what it gives when the handler returns. */
enum { GENERAL = -1000 }; /* in place of an argument number */
#define RAISES(argument, text, ...) TRIALS(expect_error(HERE, argument, text), __VA_ARGS__)

/* The same for a failure of the statement's first allocation, its second and so on, once only and
 * from then on. At the end it has succeeded, once. */
#define SURVIVES_LACK_OF_MEMORY(...) TRIALS(expect_failed_allocations(HERE), __VA_ARGS__)

#define TRIALS(start, ...)                                                                         \
    for (start; next_trial();)                                                                     \
        if (setjmp(trial_landing) == 0) {                                                          \
            __VA_ARGS__;                                                                           \
        }
extern jmp_buf trial_landing;
void expect_error(const char *where, int argument, const char *text);
void expect_failed_allocations(const char *where);
bool next_trial(void);
bool trial_has_raised(void);
