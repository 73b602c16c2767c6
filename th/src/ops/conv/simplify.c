#include "ops/conv/simplify.h"

/* Whether dimension `d` has one element in every operand, and no padding. */
static bool is_single(const th_correlation *problem, int d)
{
    return problem->input.size[d] == 1 && problem->output.size[d] == 1 &&
           problem->weight.size[d] == 1 && problem->origin[d] == 0;
}

/* Lays the images along such a dimension. */
static void move_batch(th_correlation *problem, int d)
{
    problem->input.size[d] = problem->output.size[d] = problem->batch;
    problem->input.step[d] = problem->input.outer, problem->output.step[d] = problem->output.outer;
    problem->batch = problem->stride[d] = problem->dilation[d] = 1;
}

void th_flatten_linear_layer(th_correlation *problem)
{
    th_planes *input = &problem->input, *weight = &problem->weight;
    const long taps = th_volume(weight);
    for (int d = 0; d < 3; d++)
        if (problem->output.size[d] != 1 || input->size[d] != weight->size[d] ||
            problem->origin[d] != 0 || problem->dilation[d] != 1)
            return;
    if (taps > 1) {
        if (th_uniform_step(input) != 1 || input->channel != taps || th_uniform_step(weight) != 1 ||
            weight->channel != taps)
            return;
        problem->inputs *= taps;
        input->channel = weight->channel = 1;
        for (int d = 0; d < 3; d++)
            input->size[d] = weight->size[d] = 1;
    }
    if (problem->batch > 1)
        move_batch(problem, TH_WIDTH);
}

void th_trim_taps(th_correlation *problem)
{
    th_planes *weight = &problem->weight;
    for (int d = 0; d < 3; d++) {
        const long dilation = problem->dilation[d], size = problem->input.size[d];
        const long reach = (problem->output.size[d] - 1) * problem->stride[d];
        long first = problem->origin[d], last = first + (weight->size[d] - 1) * dilation;
        for (; weight->size[d] > 1 && (last >= size || last + reach < 0); last -= dilation)
            weight->size[d]--;
        for (; weight->size[d] > 1 && (first >= size || first + reach < 0); first += dilation) {
            weight->size[d]--;
            weight->data += weight->step[d] * th_item_size(problem->dtype);
        }
        problem->origin[d] = first;
    }
}

static void swap_last_two(long *values)
{
    long height = values[TH_HEIGHT];
    values[TH_HEIGHT] = values[TH_WIDTH], values[TH_WIDTH] = height;
}

void th_lengthen_rows(th_correlation *problem)
{
    if (problem->output.size[TH_WIDTH] == 1) {
        long *all[] = {problem->input.size,  problem->input.step,  problem->weight.size,
                       problem->weight.step, problem->output.size, problem->output.step,
                       problem->origin,      problem->stride,      problem->dilation};
        for (size_t i = 0; i < sizeof all / sizeof *all; i++)
            swap_last_two(all[i]);
    }
    if (problem->inputs == 1 && problem->outputs == 1 && is_single(problem, TH_HEIGHT)) {
        move_batch(problem, TH_HEIGHT);
        return;
    }
    th_planes *both[] = {&problem->input, &problem->output};
    for (int d = TH_HEIGHT; d <= TH_WIDTH; d++)
        if (problem->weight.size[d] != 1 || problem->stride[d] != 1 || problem->origin[d] != 0 ||
            both[0]->size[d] != both[1]->size[d])
            return;
    for (int i = 0; i < 2; i++)
        if (both[i]->step[TH_HEIGHT] != both[i]->size[TH_WIDTH] * both[i]->step[TH_WIDTH])
            return;
    for (int i = 0; i < 2; i++) {
        both[i]->size[TH_WIDTH] *= both[i]->size[TH_HEIGHT];
        both[i]->size[TH_HEIGHT] = 1;
    }
}
