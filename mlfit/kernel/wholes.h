/* Decimals as whole numbers about their mean: the first half of `Moments.of`.
 *
 * Every step here is exact, so it gives numpy's bits in whatever order it is done. The sums that
 * round are left to numpy.
 */

#pragma once
#include "columns.h"

#define PIECE 128 /* values checked at a time, so that a unit which fails is dropped early */
#define ROUNDER 0x1.8p52 /* adding it rounds, and leaves the whole number in the lowest bits */

typedef struct {
    double unit, origin;
} Scale;

INLINE uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Writes the values times `unit` and totals them, if that makes them all whole. */
static bool made_whole(const double *restrict values, size_t size, double unit,
                       double *restrict wholes, double *total) {
    uint64_t sum = 0;
    for (size_t start = 0; start < size; start += PIECE) {
        uint64_t differences = 0;
        const size_t stop = size - start > PIECE ? start + PIECE : size;
        for (size_t at = start; at < stop; at++) {
            double shifted = values[at] * unit + ROUNDER;
            wholes[at] = copysign(shifted - ROUNDER, values[at]);
            differences |= bits_of(wholes[at] / unit) ^ bits_of(values[at]);
            sum += bits_of(shifted) - bits_of(ROUNDER);
        }
        if (differences) return false;
    }
    *total = (double)(int64_t)sum;
    return true;
}

/* Finds the least power of ten that makes the values whole, and their mean rounded in that unit.
 * False if there is none, or their sums could round. None of the values is beyond `largest`. */
static bool deviate(const double *values, size_t size, double largest, Scale *scale,
                    double *restrict deviations, double *restrict squares) {
    for (size_t places = 0; places < sizeof POWERS_OF_TEN / sizeof(double); places++) {
        double total, power = POWERS_OF_TEN[places];
        if (!(largest * power < 1e15 && largest * power * (double)size < 0x1p51)) return false;
        if (!made_whole(values, size, power, deviations, &total)) continue;
        const double centre = largest ? rint(total / (double)size) : values[0]; /* 0, or -0 */
        for (size_t at = 0; at < size; at++) {
            deviations[at] -= centre;
            squares[at] = deviations[at] * deviations[at];
        }
        *scale = (Scale){power, centre};
        return true;
    }
    return false;
}
