/* Splits a chunk of plainly clean separated text into columns, or gives up.
 *
 * pyarrow's parser is the definition: whatever comes out of here must be what it would give, to
 * the bit. The bytes are untrusted. tests/fuzz holds the harness that runs them under sanitisers.
 */

#pragma once
#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#if !defined(__SIZEOF_INT128__) || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || \
    FLT_EVAL_METHOD == 2 || defined(__FAST_MATH__)
#error "The kernel needs GCC or Clang, 64 little-endian bits, and doubles that round as IEEE says."
#endif

#define INLINE static inline __attribute__((always_inline))
#if defined(__x86_64__) && defined(__GLIBC__) /* a loop of vector code, twice as wide where it can be */
#define WIDE __attribute__((target_clones("avx2", "default")))
#else
#define WIDE
#endif
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define NO_POINT 256 /* equals no byte */
#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))
#define SLACK 32
#define MOST_PROBES 64 /* so that labels made to collide cannot take quadratic time */

enum { SKIP = '-', TEXT = 't', LABELS = 'l' }; /* any other kind is the numbers' decimal mark */

typedef struct {
    char *data;
    size_t size, room;
} Buffer;

typedef struct {
    uint64_t hash;
    uint32_t start, size; /* in the column's texts; `size` counts the line end, so 0 is a vacancy */
    int32_t code;
} Slot;

typedef struct {
    char kind;
    void *values; /* the caller's: a double for each number, or an int32: a label's code, or a text's end */
    Buffer texts; /* each with a line end: every cell of TEXT, or else each distinct one */
    Buffer odd;   /* the int32 row and code of each cell that is not plainly a number */
    Slot *slots;
    size_t slot_count;
    int32_t distinct;
} Column;

typedef struct {
    const char *data, *limit;
    char delimiter;
    bool has_quotes;
} Chunk;

/* A bare row has nothing but separators, blanks and quotes. */
typedef enum { GAVE_UP, CLEAN, HAS_BARE_ROW } Outcome;

/* Eight bytes, with zeros for those past the limit. */
INLINE uint64_t load(const char *at, const char *limit) {
    uint64_t word = 0;
    if (LIKELY(limit - at >= 8))
        memcpy(&word, at, 8);
    else
        for (int place = 0; place < limit - at; place++)
            word |= (uint64_t)(unsigned char)at[place] << 8 * place;
    return word;
}

/* Numbers */

static const double POWERS_OF_TEN[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                       1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                       1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* Appends a run of digits to `whole`, and returns where the run ends. */
INLINE const char *take_digits(const char *at, uint64_t *whole) {
    for (uint64_t digit; (digit = (uint64_t)(unsigned char)*at - '0') < 10; at++)
        *whole = *whole * 10 + digit;
    return at;
}

INLINE int leading_digits(uint64_t word) {
    word ^= EACH_BYTE('0');
    uint64_t others = ((word + EACH_BYTE(0x76)) | word) & EACH_BYTE(0x80);
    return others ? __builtin_ctzll(others) >> 3 : 8;
}

/* The same for a long run, eight at a time, with no branch on where it ends among them. */
INLINE const char *take_many_digits(const char *at, const char *limit, uint64_t *whole) {
    static const uint64_t SCALES[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    for (int count = 8; count == 8; at += count) {
        uint64_t word = load(at, limit);
        count = leading_digits(word);
        word = (word & EACH_BYTE(15)) << (32 - 4 * count) << (32 - 4 * count);
        word = (word * 10 + (word >> 8)) & UINT64_C(0x00FF00FF00FF00FF);
        word = (word * 100 + (word >> 16)) & UINT64_C(0x0000FFFF0000FFFF);
        *whole = *whole * SCALES[count] + (uint32_t)(word * 10000 + (word >> 32));
    }
    return at;
}

INLINE double power_of_two(int exponent) {
    const uint64_t bits = (uint64_t)(1023 + exponent) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

/* whole / 10^places, rounded once, where doubles cannot hold the two. 10^k is 5^k 2^k. */
__attribute__((noinline)) /* or its registers slow the short numbers by a fifth */
static double long_quotient(uint64_t whole, int places) {
    static const uint32_t FIVES[] = {1,     5,      25,      125,     625,      3125,      15625,
                                     78125, 390625, 1953125, 9765625, 48828125, 244140625, 1220703125};
    const int half = places / 2;
    const uint64_t fives = (uint64_t)FIVES[half] * FIVES[half] * FIVES[places & 1];
    int shift = 63 + __builtin_clzll(whole) - __builtin_clzll(fives); /* leaves 63 or 64 bits */
    __uint128_t scaled = (__uint128_t)whole << shift;
    uint64_t quotient = (uint64_t)(scaled / fives);
    quotient |= quotient * fives != (uint64_t)scaled; /* a remainder breaks what seems a tie */
    return (double)(int64_t)(quotient >> 1 | (quotient & 1)) * power_of_two(1 - shift - places);
}

/* The same from the leading 64 bits of 1 / 5^places, unless what they leave out could matter. */
INLINE bool quick_quotient(uint64_t whole, int places, double *value) {
#define INVERSE(five) (uint64_t)((((__uint128_t)1 << (127 - __builtin_clzll(five))) - 1) / five)
    static const uint64_t INVERSES[] = {
        INVERSE(1u), INVERSE(5u), INVERSE(25u), INVERSE(125u), INVERSE(625u),
        INVERSE(3125u), INVERSE(15625u), INVERSE(78125u), INVERSE(390625u),
        INVERSE(1953125u), INVERSE(9765625u), INVERSE(48828125u), INVERSE(244140625u),
        INVERSE(1220703125u), INVERSE(6103515625u), INVERSE(30517578125u),
        INVERSE(152587890625u), INVERSE(762939453125u), INVERSE(3814697265625u),
        INVERSE(19073486328125u)};
    const int zeros = __builtin_clzll(whole | 1), bits = 1 + (places * 2378 >> 10); /* of 5^places */
    const int64_t least = (int64_t)((__uint128_t)(whole << zeros) * INVERSES[places] >> 66);
    *value = (double)least * power_of_two(3 - zeros - bits - places);
    return (double)least == (double)(least + 2);
}

/* Reads the number that starts here, and returns its end; or NULL, unless one rounding gives it.
 * Given the chunk's `limit` it takes a fraction eight digits at a time, which slows a short one. */
INLINE const char *read_number(const char *at, const char *limit, int point, double *value) {
    /* A branch on the sign would be mispredicted half of the time. */
    static const double SIGNS[] = {1, -1};
    const bool negative = *at == '-';
    const char *first = at + negative;
    uint64_t whole = 0;
    int64_t exponent = 0;
    at = take_digits(first, &whole);
    int64_t digits = at - first;
    if (*at == point) {
        const char *fraction = at + 1;
        at = limit ? take_many_digits(fraction, limit, &whole) : take_digits(fraction, &whole);
        exponent = fraction - at;
        digits -= exponent;
    }
    if (LIKELY(digits >= 1 && digits <= (limit ? 19 : 15) && (*at | 0x20) != 'e')) {
        if (!limit) *value = (double)(int64_t)whole / POWERS_OF_TEN[-exponent];
        if (!limit || LIKELY(quick_quotient(whole, (int)-exponent, value))) {
            *value *= SIGNS[negative];
            return at;
        }
    }
    if (!digits) return NULL;
    for (; digits > 19; first++) { /* more would overflow, unless they are leading zeros */
        if (*first != '0' && *first != point) return NULL;
        digits -= *first == '0';
    }
    if ((*at | 0x20) == 'e') {
        const char sign = at[1], *start = at + 1 + (sign == '-' || sign == '+');
        uint64_t power = 0;
        at = take_digits(start, &power);
        if (at == start || at - start > 4) return NULL;
        exponent += sign == '-' ? -(int64_t)power : (int64_t)power;
    }
    if (whole <= UINT64_C(1) << 53 && exponent >= -22 && exponent <= 22) /* both are exact */
        *value = exponent > 0 ? (double)whole * POWERS_OF_TEN[exponent]
                              : (double)whole / POWERS_OF_TEN[-exponent];
    else if (whole && exponent >= -27 && exponent <= 0)
        *value = long_quotient(whole, (int)-exponent);
    else
        return NULL;
    *value *= SIGNS[negative];
    return at;
}

/* Texts */

/* Room for `size` more bytes, or NULL. */
INLINE char *extend(Buffer *buffer, size_t size) {
    if (buffer->size + size + SLACK > buffer->room) {
        size_t room = 2 * (buffer->size + size + SLACK);
        char *data = realloc(buffer->data, room);
        if (!data) return NULL;
        buffer->data = data;
        buffer->room = room;
    }
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

/* There must be SLACK bytes of room past the copy. A fixed size needs no call and no branch. */
INLINE void copy_cell(char *to, const char *cell, size_t size, const char *limit) {
    if (LIKELY(size <= SLACK && limit - cell >= SLACK))
        memcpy(to, cell, SLACK);
    else
        memcpy(to, cell, size);
}

INLINE bool add_text(Column *column, const char *cell, size_t size, const char *limit) {
    char *copy = extend(&column->texts, size + 1);
    if (!copy) return false;
    copy_cell(copy, cell, size, limit);
    copy[size] = '\n';
    return true;
}

INLINE bool is_blank(char each) { return each == ' ' || (each >= '\t' && each <= '\r'); }

/* Runs together the `count` texts that have these `ends`, less the blanks around each, as Arrow
 * holds strings. `to` has room for SLACK bytes more than the texts. */
static bool trim(const char *texts, size_t size, const int32_t *ends, size_t count, char *to,
                 int32_t *offsets) {
    int32_t start = offsets[0] = 0, filled = 0;
    for (size_t at = 0; at < count; start = ends[at++] + 1) {
        int32_t end = ends[at];
        if (end < start || (size_t)end >= size) return false;
        while (start < end && is_blank(texts[start])) start++;
        while (start < end && is_blank(texts[end - 1])) end--;
        copy_cell(to + filled, texts + start, (size_t)(end - start), texts + size);
        offsets[at + 1] = filled += end - start;
    }
    return true;
}

static bool grow_slots(Column *column) {
    size_t count = column->slot_count ? (column->distinct < 4096 ? 4 : 2) * column->slot_count : 16;
    Slot *slots = calloc(count, sizeof(Slot));
    if (!slots) return false;
    for (size_t old = 0; old < column->slot_count; old++) {
        if (!column->slots[old].size) continue;
        size_t at = column->slots[old].hash;
        while (slots[at & (count - 1)].size) at++;
        slots[at & (count - 1)] = column->slots[old];
    }
    free(column->slots);
    column->slots = slots;
    column->slot_count = count;
    return true;
}

/* Each step can be undone, so distinct words have distinct hashes. */
INLINE uint64_t mixed(uint64_t word) {
    word = (word ^ word >> 32) * UINT64_C(0x9E3779B97F4A7C15);
    word = (word ^ word >> 29) * UINT64_C(0xD1342543DE82EF95);
    return word ^ word >> 32;
}

/* The cell's place among the column's distinct texts, in order of appearance; or -1. */
INLINE int32_t code_of(Column *column, const char *cell, size_t size, const char *limit) {
    /* A small table is kept emptier, since each collision is a mispredicted branch. */
    size_t needed = (size_t)column->distinct * (column->distinct < 256 ? 16 : 3);
    if (needed >= column->slot_count && !grow_slots(column)) return -1;
    uint64_t hash = 0;
    size_t done = 0;
    for (; size - done >= 8; done += 8) hash = mixed(hash ^ load(cell + done, limit));
    hash = mixed(hash ^ (load(cell + done, limit) & ((UINT64_C(1) << 8 * (size - done)) - 1)));
    for (size_t probe = 0; probe < MOST_PROBES; probe++) {
        Slot *slot = &column->slots[(hash + probe) & (column->slot_count - 1)];
        if (slot->hash == hash && slot->size == size + 1 &&
            (size <= 8 || !memcmp(column->texts.data + slot->start, cell, size)))
            return slot->code;
        if (!slot->size) {
            *slot = (Slot){hash, (uint32_t)column->texts.size, (uint32_t)size + 1, column->distinct};
            return add_text(column, cell, size, limit) ? column->distinct++ : -1;
        }
    }
    return -1;
}

/* Cells */

INLINE bool add_string(Column *column, int32_t row, const char *cell, size_t size,
                       const char *limit) {
    int32_t *value = (int32_t *)column->values + row;
    if (column->kind == LABELS) return (*value = code_of(column, cell, size, limit)) >= 0;
    *value = (int32_t)(column->texts.size + size);
    return add_text(column, cell, size, limit);
}

/* A number that blanks or quotes surround, an empty cell, or one to set aside for Python's rules.
 * With many distinct ones of those, pyarrow is the quicker. */
static bool add_other(Column *column, int32_t row, const char *cell, const char *end,
                      const char *limit) {
    double *value = (double *)column->values + row;
    const char *start = cell, *stop = end;
    while (start < stop && *start == ' ') start++;
    while (start < stop && stop[-1] == ' ') stop--;
    if (start < stop && *start == '+' && start[1] != '-') start++;
    if (start < stop && read_number(start, limit, column->kind, value) == stop) return true;
    *value = NAN;
    if (cell == end) return true;
    int32_t pair[] = {row, code_of(column, cell, (size_t)(end - cell), limit)};
    char *copy = extend(&column->odd, sizeof pair);
    if (!copy || pair[1] < 0 || column->distinct > 64 + row / 16) return false;
    memcpy(copy, pair, sizeof pair);
    return true;
}

/* The next delimiter or line end. */
INLINE const char *cell_end(const char *at, const char *limit, char delimiter) {
#ifdef __SSE2__
    for (; limit - at >= 16; at += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)at);
        int ends = _mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(delimiter)) |
                                     _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\n')));
        if (ends) return at + __builtin_ctz((unsigned)ends);
    }
#endif
    for (;; at += 8) { /* only the lowest bit of `zeros` is sure to mark a zero byte */
        uint64_t word = load(at, limit);
        uint64_t a = word ^ EACH_BYTE((unsigned char)delimiter), b = word ^ EACH_BYTE('\n');
        uint64_t zeros = (((a - EACH_BYTE(1)) & ~a) | ((b - EACH_BYTE(1)) & ~b)) & EACH_BYTE(0x80);
        if (zeros) return at + (__builtin_ctzll(zeros) >> 3);
    }
}

/* The quote that closes a cell on its own line, or NULL. Only a skipped cell may double one. */
INLINE const char *closing_quote(const char *at, const char *limit, bool is_skipped) {
    for (;; at += 2) {
        at = cell_end(at, limit, '"');
        if (*at == '\n') return NULL;
        if (!is_skipped || at[1] != '"') return at;
    }
}

/* Adds the cell that starts here to its column. Returns the place just after it, or NULL. */
INLINE const char *add_cell(Column *column, int32_t row, const char *cell, const Chunk chunk,
                            bool is_long) {
    const char kind = column->kind, *end;
    const bool is_quoted = chunk.has_quotes && *cell == '"';
    if (kind == '.' || kind == ',') {
        end = read_number(cell + is_quoted, is_long ? chunk.limit : NULL,
                          kind == chunk.delimiter && !is_quoted ? NO_POINT : kind,
                          (double *)column->values + row);
        if (LIKELY(end && (is_quoted ? *end == '"' : *end == chunk.delimiter || *end == '\n')))
            return end + is_quoted;
    }
    end = is_quoted ? closing_quote(++cell, chunk.limit, kind == SKIP)
                    : cell_end(cell, chunk.limit, chunk.delimiter);
    if (!end) return NULL;
    if (kind == LABELS || kind == TEXT) {
        if (!add_string(column, row, cell, (size_t)(end - cell), chunk.limit)) return NULL;
    } else if (kind != SKIP && !add_other(column, row, cell, end, chunk.limit)) {
        return NULL;
    }
    return end + is_quoted;
}

INLINE bool is_bare(const char *at, char delimiter) {
    if (LIKELY(*at > '"' && *at != delimiter)) return false;
    while (*at != '\n' && (*at == delimiter || *at == ' ' || *at == '\t' || *at == '"')) at++;
    return *at == '\n';
}

INLINE Outcome add_rows(const Chunk chunk, Column *columns, size_t width, int32_t rows,
                        bool is_long) {
    const char *at = chunk.data;
    Outcome outcome = CLEAN;
    for (int32_t row = 0; row < rows; row++) {
        if (at == chunk.limit) return GAVE_UP;
        if (is_bare(at, chunk.delimiter)) outcome = HAS_BARE_ROW;
        for (Column *column = columns, *last = columns + width - 1;; column++) {
            if (!(at = add_cell(column, row, at, chunk, is_long))) return GAVE_UP;
            const char separator = *at++;
            if (separator == '\n' && column == last) break;
            if (separator == '\n' || column == last || separator != chunk.delimiter) return GAVE_UP;
        }
    }
    return at == chunk.limit ? outcome : GAVE_UP;
}

/* Whether a fraction near the start has over eight digits. */
static bool has_long_numbers(const char *at, const char *limit) {
    for (int left = 512; left-- && limit - at > 2; at++)
        if (*at == '.' && leading_digits(load(at + 2, limit)) == 8) return true;
    return false;
}

/* Fills the columns, if the chunk is exactly `rows` lines of `width` cells. No loop passes a line
 * end, and the chunk's last byte is one: that is what keeps them all within it. */
static Outcome scan(const Chunk chunk, Column *columns, size_t width, int32_t rows) {
    const char *at = chunk.data, *const limit = chunk.limit;
    if (!width || at == limit || limit[-1] != '\n' || limit - at > INT32_MAX) return GAVE_UP;
    if (strchr("0123456789+-eE\"", chunk.delimiter)) return GAVE_UP;
    if (limit - at > 3 && !memcmp(at, "\xEF\xBB\xBF", 3)) return GAVE_UP; /* pyarrow drops this */
    /* Constants let the compiler make a loop for each of the common kinds of chunk. */
    if (chunk.has_quotes) return add_rows(chunk, columns, width, rows, has_long_numbers(at, limit));
    const Chunk plain = {at, limit, chunk.delimiter, false};
    return has_long_numbers(at, limit) ? add_rows(plain, columns, width, rows, true)
                                       : add_rows(plain, columns, width, rows, false);
}

static void release(Column *columns, size_t width) {
    for (size_t at = 0; at < width; at++) {
        free(columns[at].texts.data);
        free(columns[at].odd.data);
        free(columns[at].slots);
    }
    free(columns);
}

static size_t value_size(char kind) {
    return kind == SKIP ? 0 : kind == LABELS || kind == TEXT ? sizeof(int32_t) : sizeof(double);
}
