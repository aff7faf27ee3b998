/* A float32 as the shortest decimal that reads back as it, which is what a CSV would hold. */

#pragma once
#include "wholes.h"

/* NaN where one rounding may not give it: outside 1e-4 to 1e6. Within, a single times a power of
 * ten is an exact double, and six digits hold any shorter decimal. It has no branch, so that
 * compilers turn a loop of it into vector code. */
INLINE double as_decimal(float single) {
    const double value = single, size = fabs(value);
    double unit = 1;
    for (int place = 0; place < 9; place++) unit *= size < POWERS_OF_TEN[place] * 1e-3 ? 10 : 1;
    double found = size == 0 ? value : NAN;
    for (int more = 3; more >= 0; more--) {
        const double scale = unit * POWERS_OF_TEN[more];
        const double near = (value * scale + ROUNDER - ROUNDER) / scale;
        found = ((float)near == single) & (size >= 1e-4) & (size < 1e6) ? near : found;
    }
    return found;
}

WIDE static void as_decimals(const float *restrict singles, size_t size, double *restrict found) {
    for (size_t at = 0; at < size; at++) found[at] = as_decimal(singles[at]);
}
