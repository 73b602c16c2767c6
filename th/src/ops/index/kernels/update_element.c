#include "ops/index/kernels/update_element.h"

TH_INLINE void product(th_dtype type, char *dst, double _Complex a, const char *b, bool adding)
{
    th_dtype part = th_to_real(type);
    double real = th_load_double(part, b), imaginary = imaginary_part(type, b);
    double parts[] = {__real__ a * real - __imag__ a * imaginary,
                      __real__ a * imaginary + __imag__ a * real};
    for (int i = 0; i < 2; i++, dst += th_item_size(part)) {
        double result = adding ? th_load_double(part, dst) + parts[i] : parts[i];
        th_convert_element(part, dst, TH_Double, &result);
    }
}

void th_complex_product(th_dtype type, char *dst, double _Complex a, const char *b, bool adding)
{
    if (type == TH_ComplexFloat)
        product(TH_ComplexFloat, dst, a, b, adding);
    else
        product(TH_ComplexDouble, dst, a, b, adding);
}
