// The reductions. Each has a State that is `empty` or `of` one element of type T, merges two
// states in either order, and gives a `result`. Floats are carried in double.
#pragma once

#include "formulas.cuh"

template <class T> using Total = Either<is_real<T>, double, unsigned long>;

template <class T> struct Sum {
    using State = Total<T>;
    static State empty() { return 0; }
    static State of(T x, long, double) { return x; }
    static State merge(State a, State b) { return a + b; }
    static auto result(State total, long, double)
    {
        return (Either<is_real<T>, double, long>)total;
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

// Merging moments about each part's own mean lets nothing cancel.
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
    static double result(State all, long count, double lost)
    {
        return all.squares / (count == 0 || count < lost ? 0 : count - lost);
    }
};

template <class T> struct Deviation : Variance<T> {
    static double result(typename Variance<T>::State all, long count, double lost)
    {
        return sqrt(Variance<T>::result(all, count, lost));
    }
};

template <class T> struct Nonzeros : Sum<T> {
    static double of(T x, long, double) { return x != 0; }
};

template <class T> struct Magnitudes : Sum<T> {
    static double of(T x, long, double) { return fabs(x); }
};

template <class T> struct Length : Sum<T> {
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

// NaN wins, and a tie goes to the first position.
template <class T, bool LARGEST> struct Extreme {
    struct State {
        T value;
        long position; // negative if there is no element
    };
    static State empty() { return {0, -1}; }
    static State of(T x, long position, double) { return {x, position}; }
    static bool beats(T a, T b) { return b == b && (a != a || (LARGEST ? a > b : a < b)); }
    static State merge(State a, State b)
    {
        if (a.position < 0 || b.position < 0)
            return a.position < 0 ? b : a;
        bool later =
            beats(b.value, a.value) || (!beats(a.value, b.value) && b.position < a.position);
        return later ? b : a;
    }
    static T result(State best, long, double) { return best.value; }
};
template <class T> using Largest = Extreme<T, true>;
template <class T> using Smallest = Extreme<T, false>;

template <class T, bool LARGEST> struct ExtremeMagnitude : Extreme<T, LARGEST> {
    static typename Extreme<T, LARGEST>::State of(T x, long, double) { return {fabs(x), 0}; }
};
template <class T> using LargestMagnitude = ExtremeMagnitude<T, true>;
template <class T> using SmallestMagnitude = ExtremeMagnitude<T, false>;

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
