/* Searches of a whole chunk, in loops that compilers turn into vector code. */

#pragma once
#include "columns.h"

/* Counts the line ends, and strikes from `marks` those that occur. Taking the data a cacheful at
 * a time, it is read from memory once, however many marks there are. */
WIDE static size_t survey(const char *data, size_t size, char *marks, size_t *mark_count) {
    size_t lines = 0;
    for (size_t start = 0; start < size; start += 8192) {
        const size_t stop = size - start > 8192 ? start + 8192 : size;
        size_t at = start;
        unsigned char lanes[64] = {0};
        for (; stop - at >= 64; at += 64)
            for (size_t lane = 0; lane < 64; lane++)
                lanes[lane] = (unsigned char)(lanes[lane] + (data[at + lane] == '\n'));
        for (size_t lane = 0; lane < 64; lane++) lines += lanes[lane];
        for (; at < stop; at++) lines += data[at] == '\n';
        for (size_t mark = *mark_count; mark--;)
            if (memchr(data + start, marks[mark], stop - start)) marks[mark] = marks[--*mark_count];
    }
    return lines;
}

/* Whether a word of three or more small letters occurs, in any case. */
WIDE static bool holds_word(const char *data, size_t size, const char *word, size_t length) {
    if (length < 3 || size < length) return false;
    const char first = word[0], second = word[1], last = word[length - 1];
    for (size_t start = 0, places = size - length + 1; start < places; start += 512) {
        const size_t stop = places - start > 512 ? start + 512 : places;
        char is_near = 0;
        for (size_t at = start; at < stop; at++)
            is_near |= (char)(((data[at] | 32) == first) & ((data[at + 1] | 32) == second) &
                              ((data[at + length - 1] | 32) == last));
        for (size_t at = start; is_near && at < stop; at++)
            for (size_t place = 0; (data[at + place] | 32) == word[place];)
                if (++place == length) return true;
    }
    return false;
}

/* A bit for each of up to 64 bytes that is `mark`. */
INLINE uint64_t places_of(const char *at, size_t size, char mark) {
    uint64_t found = 0;
#ifdef __SSE2__
    if (size == 64) {
        for (int part = 0; part < 64; part += 16) {
            __m128i bytes = _mm_loadu_si128((const __m128i *)(at + part));
            found |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(mark))) << part;
        }
        return found;
    }
#endif
    for (size_t place = 0; place < size; place++) found |= (uint64_t)(at[place] == mark) << place;
    return found;
}

/* Whether the quotes pair up within lines, with each pair opening a cell or following another. */
static bool has_plain_quotes(const char *data, size_t size, char delimiter) {
    uint64_t was_inside = 0, may_open = 1;
    for (size_t start = 0; start < size; start += 64) {
        const size_t width = size - start < 64 ? size - start : 64;
        const uint64_t quotes = places_of(data + start, width, '"');
        const uint64_t ends = places_of(data + start, width, '\n');
        const uint64_t marks = quotes | ends | places_of(data + start, width, delimiter);
        uint64_t inside = quotes ^ was_inside;
        for (int shift = 1; shift < 64; shift *= 2) inside ^= inside << shift;
        if (inside & (ends | (quotes & ~(marks << 1 | may_open)))) return false;
        was_inside = inside >> 63, may_open = marks >> 63;
    }
    return !was_inside;
}
