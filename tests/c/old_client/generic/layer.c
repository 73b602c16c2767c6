#ifndef TH_GENERIC_FILE
#define TH_GENERIC_FILE "generic/layer.c"
#else

/* The sigmoids of each row's distances below its largest element. */
static void layer_(forward)(THTensor *output, THTensor *input)
{
    THArgCheck(input->nDimension == 2, 2, "a matrix is needed, not a %dD tensor",
               input->nDimension);
    THTensor_(resizeAs)(output, input);
    TH_TENSOR_DIM_APPLY2(real, output, real, input, 1, {
        real largest = -THInf;
        for (long i = 0; i < input_size; i++)
            largest = THMax(largest, input_data[i * input_stride]);
        for (long i = 0; i < input_size; i++)
            output_data[i * output_stride] = input_data[i * input_stride] - largest;
    })
    TH_TENSOR_APPLY(real, output,
                    *output_data = TH_CONVERT_ACCREAL_TO_REAL(TH_sigmoid(*output_data));)
}

static void layer_(misuse)(int way, THTensor *matrix, THTensor *vector)
{
    if (setjmp(landing))
        return;
    if (way == 0)
        layer_(forward)(matrix, vector);
    if (way == 1)
        TH_TENSOR_APPLY2(real, matrix, real, vector, *matrix_data = *vector_data;)
    if (way == 2)
        TH_TENSOR_APPLY(real, matrix, THFree(matrix_counter);
                        THError("from inside a loop, thrown");)
    if (way == 3)
        TH_TENSOR_DIM_APPLY(real, matrix, 1, THFree(TH_TENSOR_DIM_APPLY_counter);
                            THError("from inside a line, thrown");)
    if (way == 4)
        THTensor_(addmm)(matrix, 1, matrix, 1, matrix, vector);
}

static void layer_(demonstrate)(void)
{
    THStorage *storage = THStorage_(newWithAllocator)(1, &counting, &live_blocks);
    THTensor *output = THTensor_(newWithStorage1d)(storage, 0, 1, 1), *input = THTensor_(new)();
    THTensor *sums = THTensor_(new)();
    THTensor_(range)(input, 1, 6, 1);
    THTensor_(resize2d)(input, 2, 3);
    THTensor_(transpose)(input, NULL, 0, 1);
    layer_(forward)(output, input);
    THTensor_(sum)(sums, output, 0, 0);
    THBlas_(scal)(2, 2, THTensor_(data)(sums), 1);
    THVector_(adds)(THTensor_(data)(sums), THTensor_(data)(sums), 1, 2);
    printf("%s %.4f %.4f\n", TH_CONCAT_STRING_3(torch., Real, Tensor), THTensor_fastGet1d(sums, 0),
           THTensor_fastGet1d(sums, 1));
    for (int way = 0; way < 5; way++)
        layer_(misuse)(way, output, sums);

    THTensor_(free)(sums);
    THTensor_(free)(input);
    THTensor_(free)(output);
    THStorage_(free)(storage);
}

#endif
