/* The equations of each kind of cell, for one vector of units, in the floats of TH_REAL_BITS. */

typedef VECTOR_OF(real) F(reals);
#define reals F(reals)

#define READ(matrix, offset) (reals) read_lanes(sizeof(real), layer->matrix + (offset), at.count)
#define WRITE(matrix, offset, value)                                                               \
    write_lanes(sizeof(real), layer->matrix + (offset), (floats)(value), at.count)
#define GATE(index) (at.gates + (index) * at.gate_step)
#define BIAS_OF(index) READ(bias, at.unit + (index) * at.gate_step)

/* The loop must stay one for the compiler to vectorize it. */
#define DEFINE_LANEWISE(name, function)                                                            \
    static WIDTH_INLINE reals F(name)(reals x)                                                     \
    {                                                                                              \
        real lanes[VECTOR_BYTES / sizeof(real)];                                                   \
        store(lanes, (vector)x);                                                                   \
        _Pragma("GCC unroll 1") for (size_t i = 0; i < sizeof lanes / sizeof(real); i++)           \
            lanes[i] = F(function)(lanes[i]);                                                      \
        return (reals)load(lanes);                                                                 \
    }
#if TH_REAL_BITS == 32 && TH_HAS_FMA
#define WIDTH_INLINE inline __attribute__((always_inline))
#else
#define WIDTH_INLINE TH_NOINLINE
#endif
DEFINE_LANEWISE(sigmoid_of, th_sigmoid)
DEFINE_LANEWISE(tanh_of, th_tanh)

/* `value`, or 0 where `x` is at most 0. NaN passes. */
TH_INLINE reals F(where_positive)(reals x, reals value)
{
    return (reals)((vector)value & ~(vector)(x <= 0));
}

/* Each returns the new hidden state. */

TH_INLINE reals F(rnn_forward)(const th_recurrence *layer, position at)
{
    reals sum = READ(gates, GATE(0)) + BIAS_OF(0);
    reals hidden = layer->kind == TH_RNN_TANH ? F(tanh_of)(sum) : F(where_positive)(sum, sum);
    WRITE(gates, GATE(0), hidden);
    return hidden;
}

TH_INLINE reals F(gru_forward)(const th_recurrence *layer, position at)
{
    reals reset = F(sigmoid_of)(READ(gates, GATE(0)) + BIAS_OF(0));
    reals update = F(sigmoid_of)(READ(gates, GATE(1)) + BIAS_OF(1));
    reals recurrent = READ(extra, at.history) + BIAS_OF(2);
    reals candidate = F(tanh_of)(READ(gates, GATE(2)) + reset * recurrent);
    WRITE(gates, GATE(0), reset);
    WRITE(gates, GATE(1), update);
    WRITE(gates, GATE(2), candidate);
    WRITE(extra, at.history, recurrent);
    return candidate + update * (READ(hidden, at.state) - candidate);
}

TH_INLINE reals F(lstm_forward)(const th_recurrence *layer, position at)
{
    reals input = F(sigmoid_of)(READ(gates, GATE(0)) + BIAS_OF(0));
    reals forget = F(sigmoid_of)(READ(gates, GATE(1)) + BIAS_OF(1));
    reals candidate = F(tanh_of)(READ(gates, GATE(2)) + BIAS_OF(2));
    reals output = F(sigmoid_of)(READ(gates, GATE(3)) + BIAS_OF(3));
    reals old_cell = READ(cell, at.state), cell = forget * old_cell + input * candidate;
    if (layer->keeps_history) {
        WRITE(gates, GATE(0), input);
        WRITE(gates, GATE(1), forget);
        WRITE(gates, GATE(2), candidate);
        WRITE(gates, GATE(3), output);
        WRITE(extra, at.history, old_cell);
    }
    WRITE(cell, at.state, cell);
    return output * F(tanh_of)(cell);
}

TH_INLINE void F(forward)(const th_recurrence *layer, position at)
{
    reals hidden = layer->kind == TH_LSTM  ? F(lstm_forward)(layer, at)
                   : layer->kind == TH_GRU ? F(gru_forward)(layer, at)
                                           : F(rnn_forward)(layer, at);
    WRITE(hidden, at.state, hidden);
    WRITE(output, at.output, hidden);
}

/* Each takes the gradient of the new hidden state, and returns what reaches the old one directly.
 */

TH_INLINE reals F(rnn_backward)(const th_recurrence *layer, position at, reals grad)
{
    reals hidden = READ(gates, GATE(0));
    WRITE(grad_input_term, GATE(0),
          layer->kind == TH_RNN_TANH ? grad * ((1 - hidden) * (1 + hidden))
                                     : F(where_positive)(hidden, grad));
    return (reals){0};
}

TH_INLINE reals F(gru_backward)(const th_recurrence *layer, position at, reals grad)
{
    reals reset = READ(gates, GATE(0)), update = READ(gates, GATE(1));
    reals candidate = READ(gates, GATE(2));
    reals grad_candidate = grad * (1 - update) * ((1 - candidate) * (1 + candidate));
    reals grad_update = grad * (READ(previous, at.history) - candidate) * (update * (1 - update));
    reals grad_reset = grad_candidate * READ(extra, at.history) * (reset * (1 - reset));
    WRITE(grad_input_term, GATE(0), grad_reset);
    WRITE(grad_input_term, GATE(1), grad_update);
    WRITE(grad_input_term, GATE(2), grad_candidate);
    WRITE(grad_hidden_term, GATE(0), grad_reset);
    WRITE(grad_hidden_term, GATE(1), grad_update);
    WRITE(grad_hidden_term, GATE(2), grad_candidate * reset);
    return grad * update;
}

TH_INLINE reals F(lstm_backward)(const th_recurrence *layer, position at, reals grad)
{
    reals input = READ(gates, GATE(0)), forget = READ(gates, GATE(1));
    reals candidate = READ(gates, GATE(2)), output = READ(gates, GATE(3));
    reals old_cell = READ(extra, at.history);
    reals squashed = F(tanh_of)(forget * old_cell + input * candidate);
    reals grad_cell = READ(cell, at.state) + grad * output * ((1 - squashed) * (1 + squashed));
    WRITE(grad_input_term, GATE(0), grad_cell * candidate * (input * (1 - input)));
    WRITE(grad_input_term, GATE(1), grad_cell * old_cell * (forget * (1 - forget)));
    WRITE(grad_input_term, GATE(2), grad_cell * input * ((1 - candidate) * (1 + candidate)));
    WRITE(grad_input_term, GATE(3), grad * squashed * (output * (1 - output)));
    WRITE(cell, at.state, grad_cell * forget);
    return (reals){0};
}

TH_INLINE void F(backward)(const th_recurrence *layer, position at)
{
    reals grad = READ(hidden, at.state) + READ(output, at.output);
    WRITE(hidden, at.state,
          layer->kind == TH_LSTM  ? F(lstm_backward)(layer, at, grad)
          : layer->kind == TH_GRU ? F(gru_backward)(layer, at, grad)
                                  : F(rnn_backward)(layer, at, grad));
}

#undef reals
#undef WIDTH_INLINE
