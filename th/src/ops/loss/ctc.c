/* The states are the labels with a blank around each. The recursion is in logarithms, and doubles.
 * The backward pass repeats it, so only one sequence for each thread ever has all its steps kept.
 */
#include "ops/loss/ctc.h"

#include <math.h>

#include "base/scratch.h"
#include "core/parallel.h"
#include "ops/loss/kernels/ctc.h"
#include "ops/loss/reduction.h"

/* Two impossible states lie before each row, for a transition to read. */
enum { MARGIN = 2, WORK_PER_STATE = 64 };

typedef struct {
    long first, length, steps;
} sequence;

typedef struct {
    th_dtype dtype;
    const char *log_probs, *grad;
    const long *labels;
    const sequence *sequences;
    char *dst;
    long time, batch, classes, blank;
    long pitch; /* of the rows of scratch memory */
} job;

/* One sequence's states, in the order that a pass visits them. */
typedef struct {
    long count;
    long *classes;
    double *skips; /* 0 where a state can follow the one two before it, and otherwise -inf */
} states;

static double *row_at(const job *job, char *scratch, long row)
{
    return (double *)scratch + row * job->pitch + MARGIN;
}

/* They take the first two rows of the scratch memory. */
static states read_states(const job *job, char *scratch, long sample, bool reversed)
{
    const sequence *own = &job->sequences[sample];
    states found = {2 * own->length + 1, (long *)row_at(job, scratch, 0), row_at(job, scratch, 1)};
    for (long s = 0; s < found.count; s++) {
        long label = reversed ? own->length - 1 - s / 2 : s / 2;
        found.classes[s] = s % 2 ? job->labels[own->first + label] : job->blank;
        found.skips[s] = s >= 2 && found.classes[s] != found.classes[s - 2] ? 0 : -INFINITY;
    }
    return found;
}

/* Before the first step, every path is in the first state. */
static void start(double *row, const states *states)
{
    for (long s = -MARGIN; s < states->count; s++)
        row[s] = s == 0 ? 0 : -INFINITY;
}

static void transition(double *row, const double *previous, const states *states)
{
    row[-2] = row[-1] = -INFINITY;
    TH_BEST(th_ctc_transition)(row, previous, states->skips, states->count);
}

static long frame_offset(const job *job, long step, long sample)
{
    return (step * job->batch + sample) * job->classes;
}

static void emit(double *row, const job *job, const states *states, long frame)
{
    for (long s = 0; s < states->count; s++)
        row[s] += th_get_real(job->dtype, job->log_probs, frame + states->classes[s]);
}

/* Returns the loss. Step t leaves its states in row (t + 1) % rows, counted from `first_row`. */
static double run_forward(const job *job, char *scratch, long sample, long first_row, long rows)
{
    states states = read_states(job, scratch, sample, false);
    double *row = row_at(job, scratch, first_row);
    start(row, &states);
    for (long step = 0; step < job->sequences[sample].steps; step++) {
        double *next = row_at(job, scratch, first_row + (step + 1) % rows);
        transition(next, row, &states);
        emit(next, job, &states, frame_offset(job, step, sample));
        row = next;
    }
    /* A path ends in the last label or the last blank, which is what one more transition sums. */
    double likelihood;
    TH_BEST(th_ctc_transition)(&likelihood, row + states.count - 1, &(double){-INFINITY}, 1);
    return 0 - likelihood;
}

static void forward_samples(void *context, char *scratch, long begin, long end)
{
    const job *job = context;
    for (long sample = begin; sample < end; sample++)
        th_set_real(job->dtype, job->dst, sample, run_forward(job, scratch, sample, 2, 2));
}

/* Takes the posterior of each state from its class, in a pass from the last step to the first. */
static void subtract_posteriors(const job *job, char *scratch, long sample, double loss)
{
    states states = read_states(job, scratch, sample, true);
    start(row_at(job, scratch, 2 + job->sequences[sample].steps % 2), &states);
    for (long step = job->sequences[sample].steps - 1; step >= 0; step--) {
        long frame = frame_offset(job, step, sample), last = states.count - 1;
        double *beta = row_at(job, scratch, 2 + step % 2), *alpha = row_at(job, scratch, 5 + step);
        transition(beta, row_at(job, scratch, 3 - step % 2), &states);
        for (long s = 0; s <= last; s++)
            alpha[s] += beta[last - s] + loss;
        TH_BEST(th_ctc_exponentiate)(alpha, states.count);
        double blanks = 0;
        for (long s = 0; s <= last; s += 2)
            blanks += alpha[s];
        alpha[last] = blanks;
        for (long s = 0; s <= last; s += s ? 2 : 1) {
            long at = frame + states.classes[s];
            double left = th_get_real(job->dtype, job->dst, at) - alpha[last - s];
            th_set_real(job->dtype, job->dst, at, left);
        }
        emit(beta, job, &states, frame);
    }
}

static void backward_samples(void *context, char *scratch, long begin, long end)
{
    const job *job = context;
    for (long sample = begin; sample < end; sample++) {
        double grad = th_get_real(job->dtype, job->grad, sample);
        long steps = grad == 0 ? 0 : job->sequences[sample].steps;
        if (steps) {
            double loss = run_forward(job, scratch, sample, 4, steps + 1);
            subtract_posteriors(job, scratch, sample, loss);
            grad = isfinite(loss) ? grad : NAN;
        }
        for (long step = 0; step < job->time; step++)
            for (long c = 0, at = frame_offset(job, step, sample); c < job->classes; c++, at++)
                th_set_real(job->dtype, job->dst, at,
                            step < steps ? th_get_real(job->dtype, job->dst, at) * grad : 0);
    }
}

static th_status check_sequence(const job *job, const sequence *own, long label_count)
{
    if (own->steps < 0 || own->steps > job->time)
        return th_fail(TH_EVALUE, "input_lengths must lie between 0 and %ld, got %ld", job->time,
                       own->steps);
    if (own->first < 0 || own->length < 0 || own->first > label_count - own->length)
        return th_fail(TH_EVALUE, "cannot read %ld targets from position %ld of %ld", own->length,
                       own->first, label_count);
    for (long i = own->first; i < own->first + own->length; i++)
        if (job->labels[i] < 0 || job->labels[i] >= job->classes)
            return th_fail(TH_EINDEX, "target %ld is out of range for %ld classes", job->labels[i],
                           job->classes);
    return TH_OK;
}

static th_status run(const th_view *dst, const th_view *grad, const th_ctc *ctc)
{
    const th_dim *sizes = ctc->log_probs->dim;
    job job = {.dtype = dst->dtype,
               .log_probs = th_data_or_null(ctc->log_probs),
               .grad = th_data_or_null(grad),
               .labels = (const long *)th_data_or_null(ctc->labels),
               .sequences = (const sequence *)th_data_or_null(ctc->sequences),
               .dst = th_data_or_null(dst),
               .time = sizes[0].size,
               .batch = sizes[1].size,
               .classes = sizes[2].size,
               .blank = ctc->blank};
    if (job.blank < 0 || job.blank >= job.classes)
        return th_fail(TH_EINDEX, "blank %ld is out of range for %ld classes", job.blank,
                       job.classes);
    for (long sample = 0; sample < job.batch; sample++) {
        TH_TRY(check_sequence(&job, &job.sequences[sample], th_view_count(ctc->labels)));
        job.pitch = th_max(job.pitch, 2 * job.sequences[sample].length + 1 + MARGIN);
    }
    if (!job.dst)
        return TH_OK;
    long bytes = th_work(grad ? job.time + 5 : 4, job.pitch * sizeof(double));
    if (bytes > LONG_MAX / 2)
        return th_fail(TH_ENOMEM, "%ld steps of %ld states are too many", job.time, job.pitch);
    long work = th_work(job.time * job.batch, job.pitch * WORK_PER_STATE);
    return th_parallel_with_scratch(job.batch, work, bytes,
                                    grad ? backward_samples : forward_samples, &job);
}

th_status th_ctc_forward(const th_view *dst, const th_ctc *ctc)
{
    return run(dst, NULL, ctc);
}

th_status th_ctc_backward(const th_view *dst, const th_view *grad, const th_ctc *ctc)
{
    return run(dst, grad, ctc);
}
