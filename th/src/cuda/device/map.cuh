// Copies, fills and pointwise operations. A thread takes a few packs (vectorised loads).
#pragma once

#include "formulas.cuh"
#include "offsets.cuh"

// It holds whole words. Narrower fields would be picked apart as soon as they were loaded, which
// makes each load wait for the last.
template <class T, int WIDTH> struct alignas(sizeof(T) * WIDTH) Pack {
    static constexpr int BYTES = sizeof(T) * WIDTH;
    using Word = Conditional<BYTES == 1, Byte, Conditional<BYTES == 2, unsigned short, unsigned>>;
    Word words[BYTES / sizeof(Word)];

    static __forceinline__ Pack of(const T (&elements)[WIDTH])
    {
        Pack pack;
        memcpy(pack.words, elements, BYTES);
        return pack;
    }

    __forceinline__ T operator[](int i) const
    {
        T elements[WIDTH];
        memcpy(elements, words, BYTES);
        return elements[i];
    }
};

enum Access {
    PACKED,
    BROADCAST, // one element serves the whole pack
    CONSTANT,  // it comes with the job
    FLAG,      // an output that is one flag, set if any result equals the job's constant
};

// An element is rounded to Via on its way between memory and the formula.
template <class Stored, class Via, Access HOW> struct Operand {
    template <int WIDTH> using Loaded = Pack<Stored, HOW == PACKED ? WIDTH : 1>;
    static constexpr long dense_step = HOW == PACKED ? sizeof(Stored) : 0;

    template <int WIDTH>
    static __forceinline__ Loaded<WIDTH> load(const th_cuda_map_job &job, int operand, long offset)
    {
        if constexpr (HOW == CONSTANT)
            return unpack<Loaded<WIDTH>>(job.constants[operand]);
        else
            return *(const Loaded<WIDTH> *)(job.data[operand] + offset);
    }

    template <class T, class Elements> static __forceinline__ T read(const Elements &pack, int i)
    {
        return convert<T>(convert<Via>(pack[HOW == PACKED ? i : 0]));
    }

    template <class T, int WIDTH>
    static __forceinline__ void store(const th_cuda_map_job &job, long offset,
                                      const T (&results)[WIDTH])
    {
        Stored elements[WIDTH];
#pragma unroll
        for (int i = 0; i < WIDTH; i++) {
            elements[i] = convert<Stored>(convert<Via>(results[i]));
            if constexpr (HOW == FLAG)
                if (number(elements[i]) == job.constants[0].bits)
                    *job.data[0] = 1;
        }
        if constexpr (HOW == PACKED)
            *(Pack<Stored, WIDTH> *)(job.data[0] + offset) = Pack<Stored, WIDTH>::of(elements);
    }
};

template <class Formula, class Out, class A, class B, class C, int WIDTH> struct Inputs {
    using T = typename Formula::T;
    typename A::template Loaded<WIDTH> a;
    typename B::template Loaded<WIDTH> b;
    typename C::template Loaded<WIDTH> c;

    __forceinline__ void load(const th_cuda_map_job &job, long first, long second, long third)
    {
        a = A::template load<WIDTH>(job, 1, first);
        b = B::template load<WIDTH>(job, 2, second);
        c = C::template load<WIDTH>(job, 3, third);
    }

    __forceinline__ void store(const th_cuda_map_job &job, long offset) const
    {
        T results[WIDTH];
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            results[i] = Formula::apply(A::template read<T>(a, i), B::template read<T>(b, i),
                                        C::template read<T>(c, i), &job);
        Out::store(job, offset, results);
    }
};

// All of a thread's loads come before its first store, so that they are in flight together.
template <class Formula, class Out, class A, class B, class C, int WIDTH, int PACKS, class Layout>
__forceinline__ void map(const th_cuda_map_job &job, const Layout &indexer)
{
    using Index = typename Layout::Index;
    Index first = (Index)blockIdx.x * (TH_CUDA_THREADS * PACKS) + (Index)threadIdx.x;
    Inputs<Formula, Out, A, B, C, WIDTH> inputs[PACKS];
    Index offsets[PACKS];
#pragma unroll
    for (int n = 0; n < PACKS; n++)
        if (first + n * TH_CUDA_THREADS < (Index)job.count) {
            auto at = indexer(first + n * TH_CUDA_THREADS);
            inputs[n].load(job, at.of[1], at.of[2], at.of[3]);
            offsets[n] = at.of[0];
        }
#pragma unroll
    for (int n = 0; n < PACKS; n++)
        if (first + n * TH_CUDA_THREADS < (Index)job.count)
            inputs[n].store(job, offsets[n]);

    // Only a loop of one axis has a tail.
    if constexpr (WIDTH > 1 && sizeof indexer == sizeof(th_cuda_axis))
        if (first < (Index)job.tail) {
            long i = job.count * WIDTH + first;
            Inputs<Formula, Out, A, B, C, 1> last;
            last.load(job, i * A::dense_step, i * B::dense_step, i * C::dense_step);
            last.store(job, i * Out::dense_step);
        }
}
