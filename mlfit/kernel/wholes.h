/* Decimals as whole numbers, for `decimal_units`. Each step is exact, so these are numpy's bits. */

#pragma once
#include "columns.h"

#define PIECE 128        /* values checked at a time, so that a unit which fails is dropped early */
#define ROUNDER 0x1.8p52 /* adding it rounds anything below 2^51 */

INLINE uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Writes the values times `unit`, and says whether dividing gives them all back. */
INLINE bool made_whole(const double *restrict values, size_t size, double unit,
                       double *restrict wholes) {
    uint64_t differences = 0;
    for (size_t at = 0, piece = 1; at < size && !differences; piece = PIECE) {
        for (const size_t stop = size - at > piece ? at + piece : size; at < stop; at++) {
            wholes[at] = copysign(values[at] * unit + ROUNDER - ROUNDER, values[at]);
            differences |= bits_of(wholes[at] / unit) ^ bits_of(values[at]);
        }
    }
    return !differences;
}

/* The least power of ten that makes the values whole, or 0, which leaves them as they are. */
WIDE static double decimal_unit(const double *values, size_t size, double largest, double *wholes) {
    for (size_t places = 0; size && places <= 22 && largest * POWERS_OF_TEN[places] < 1e15; places++)
        if (made_whole(values, size, POWERS_OF_TEN[places], wholes)) return POWERS_OF_TEN[places];
    memcpy(wholes, values, size * sizeof *values);
    return 0;
}
