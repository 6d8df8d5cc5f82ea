#include "src/snapshot/measurements.h"

#include <math.h>
#include <string.h>

static double half_precision(uint32_t bits)
{
    const int exponent = (int)(bits >> 10 & 0x1f);
    const double fraction = bits & 0x3ff;
    const double size = exponent == 0x1f ? (fraction > 0 ? NAN : INFINITY)
                        : exponent       ? ldexp(1024 + fraction, exponent - 25)
                                         : ldexp(fraction, -24);
    return bits & 0x8000 ? -size : size;
}

double value_number(struct value_form form, uint32_t bits)
{
    const double span = ldexp(1, 8 * form.size);
    float single;
    if (form.type == VALUE_SIGNED)
        return bits >= span / 2 ? bits - span : bits;
    if (form.type != VALUE_FLOAT)
        return bits;
    memcpy(&single, &bits, sizeof single);
    return form.size == sizeof single ? single : half_precision(bits);
}
