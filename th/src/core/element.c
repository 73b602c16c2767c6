#include "core/element.h"

void th_convert_any_complex(th_dtype to, void *dst, th_dtype from, const void *src)
{
    th_convert_complex(to, dst, from, src);
}
