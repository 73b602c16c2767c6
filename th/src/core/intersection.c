/* A bounded Diophantine search, like NumPy's shares_memory. Count `a`'s indices up from its first
 * byte and `b`'s down from its last. The two intersect if some sum of multiples of their strides
 * covers the distance between those bytes, give or take the offsets within an element. */
#include "core/intersection.h"

/* A view has at most 63 dimensions above size 1, as its count fits a long. */
enum { MAX_TERMS = 128, MAX_STEPS = 1 << 16 };

typedef struct {
    long stride, last;     /* in bytes, and the largest multiple */
    long max_sum, divisor; /* largest sum and GCD, of this term and the smaller ones */
} term;

typedef struct {
    term terms[MAX_TERMS + 1]; /* by descending stride, and then an empty one */
    int count;
    long slack, steps_left;
} search;

static void add_term(search *search, long stride, long last)
{
    term *terms = search->terms;
    int i = 0;
    while (i < search->count && terms[i].stride > stride)
        i++;
    if (i == search->count || terms[i].stride != stride) {
        memmove(&terms[i + 1], &terms[i], (search->count++ - i) * sizeof *terms);
        terms[i] = (term){.stride = stride};
    }
    terms[i].last += last;
}

/* Returns the distance from the view's first byte to its last. */
static long add_view(search *search, const th_view *view)
{
    long item_size = th_item_size(view->dtype), span = item_size - 1;
    search->slack += span;
    for (int d = 0; d < view->rank; d++) {
        th_dim dim = view->dim[d];
        if (dim.size > 1 && dim.stride > 0) {
            add_term(search, dim.stride * item_size, dim.size - 1);
            span += dim.stride * item_size * (dim.size - 1);
        }
    }
    return span;
}

static long gcd(long a, long b)
{
    return b == 0 ? a : gcd(b, a % b);
}

/* Whether the terms from `first` on can add up to between `distance - slack` and `distance`. */
static bool can_cover(search *search, const term *first, long distance)
{
    if (first->stride == 0)
        return distance <= search->slack;
    if (distance % first->divisor > search->slack)
        return false;
    long min_multiple =
        th_ceil_div(th_max(distance - search->slack - first[1].max_sum, 0), first->stride);
    for (long n = th_min(first->last, distance / first->stride); n >= min_multiple; n--)
        if (--search->steps_left < 0 || can_cover(search, first + 1, distance - n * first->stride))
            return true;
    return false;
}

bool th_views_intersect(const th_view *a, const th_view *b)
{
    if (th_view_count(a) == 0 || th_view_count(b) == 0)
        return false;
    search search;
    search.count = search.slack = 0;
    search.steps_left = MAX_STEPS;
    long span_of_a = add_view(&search, a), span_of_b = add_view(&search, b);
    long distance = (uintptr_t)th_view_data(b) + span_of_b - (uintptr_t)th_view_data(a);
    if (distance < 0 || distance > span_of_a + span_of_b)
        return false;

    term *terms = search.terms;
    terms[search.count] = (term){0};
    for (int i = search.count - 1; i >= 0; i--) {
        terms[i].max_sum = terms[i + 1].max_sum + terms[i].stride * terms[i].last;
        terms[i].divisor = gcd(terms[i].stride, terms[i + 1].divisor);
    }
    return can_cover(&search, terms, distance);
}
