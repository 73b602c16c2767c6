// The reductions. Each has a State that is `empty` or `of` one element of type T, merges two
// states in either order, and gives a `result`. Floats are carried in double.
#pragma once

#include "formulas.cuh"

template <class T> using Total = Conditional<is_real<T>, double, unsigned long>;

template <class T> struct Sum {
    using State = Total<T>;
    static State empty() { return 0; }
    static State of(T x, long, double) { return x; }
    static State merge(State a, State b) { return a + b; }
    static auto result(State total, long, double)
    {
        return (Conditional<is_real<T>, double, long>)total;
    }
};

template <class T> struct Product : Sum<T> {
    using State = Total<T>;
    static State empty() { return 1; }
    static State merge(State a, State b) { return a * b; }
};

template <class T> struct Mean : Sum<T> {
    static double result(double total, long count, double) { return total / count; }
};

// Welford's algorithm: merging moments about each part's own mean avoids cancellation.
template <class T> struct Variance {
    struct State {
        double count, mean, squares;
    };
    static State empty() { return {0, 0, 0}; }
    static State of(T x, long, double) { return {1, (double)x, (double)x - x}; }
    static State merge(State a, State b)
    {
        if (a.count == 0 || b.count == 0)
            return a.count == 0 ? b : a;
        double count = a.count + b.count, gap = b.mean - a.mean, pull = gap * (b.count / count);
        return {count, a.mean + pull, a.squares + b.squares + gap * pull * a.count};
    }
    static double result(State all, long count, double correction)
    {
        return all.squares / (count == 0 || count < correction ? 0 : count - correction);
    }
};

template <class T> struct Deviation : Variance<T> {
    static double result(typename Variance<T>::State all, long count, double correction)
    {
        return sqrt(Variance<T>::result(all, count, correction));
    }
};

template <class T> struct L0Norm : Sum<T> {
    static double of(T x, long, double) { return x != 0; }
};

template <class T> struct L1Norm : Sum<T> {
    static double of(T x, long, double) { return fabs(x); }
};

template <class T> struct L2Norm : Sum<T> {
    static double of(T x, long, double) { return (double)x * x; }
    static double result(double total, long, double) { return sqrt(total); }
};

template <class T> struct Norm : Sum<T> {
    static double of(T x, long, double power) { return pow((double)fabs(x), power); }
    static double result(double total, long, double power) { return pow(total, 1 / power); }
};

// The sum is measured from the largest element so far.
template <class T> struct LogSumExp {
    struct State {
        T peak;
        double sum;
    };
    static State empty() { return {-INFINITY, 0}; }
    static State of(T x, long, double) { return {x, 1}; }
    static State merge(State a, State b)
    {
        State high = a.peak > b.peak ? a : b, low = a.peak > b.peak ? b : a;
        T scale = low.peak == high.peak ? 1 : exp(low.peak - high.peak);
        return {high.peak, high.sum + low.sum * scale};
    }
    static double result(State all, long, double) { return all.peak + log(all.sum); }
};

// NaN wins, and a tie goes to the first index.
template <class T, bool IS_MAX> struct MinMax {
    struct State {
        T value;
        long index; // negative if there is no element
    };
    static State empty() { return {0, -1}; }
    static State of(T x, long index, double) { return {x, index}; }
    static bool beats(T a, T b) { return b == b && (a != a || (IS_MAX ? a > b : a < b)); }
    static State merge(State a, State b)
    {
        if (a.index < 0 || b.index < 0)
            return a.index < 0 ? b : a;
        bool later = beats(b.value, a.value) || (!beats(a.value, b.value) && b.index < a.index);
        return later ? b : a;
    }
    static T result(State best, long, double) { return best.value; }
};
template <class T> using Max = MinMax<T, true>;
template <class T> using Min = MinMax<T, false>;

template <class T, bool IS_MAX> struct MinMaxAbs : MinMax<T, IS_MAX> {
    static typename MinMax<T, IS_MAX>::State of(T x, long, double) { return {fabs(x), 0}; }
};
template <class T> using MaxAbs = MinMaxAbs<T, true>;
template <class T> using MinAbs = MinMaxAbs<T, false>;

template <class T> struct Any {
    using State = int;
    static State empty() { return false; }
    static State of(T x, long, double) { return x != 0; }
    static State merge(State a, State b) { return a | b; }
    static int result(State truth, long, double) { return truth; }
};

template <class T> struct All : Any<T> {
    static int empty() { return true; }
    static int merge(int a, int b) { return a & b; }
};
