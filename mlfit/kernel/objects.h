/* Picks keys out of a chunk of JSON Lines, or gives up. Python's parser is the definition.
 *
 * As in columns.h, no loop passes a line end, and the chunk's last byte is one.
 */

#pragma once
#include "columns.h"

#define MOST_KEYS 32
#define LONGEST_KEY 63
#define MOST_DEPTH 16

/* `a.b` is a key of that name, or `b` inside `a`. */
typedef struct {
    const char *name;
    size_t size;
    uint64_t met; /* in this row: a bit for the length of each start of the name that was a member */
} Key;

typedef struct {
    Key keys[MOST_KEYS];
    Column *columns;
    const char *limit;
    int32_t row;
} Picking;

INLINE bool is_digit(char each) { return (unsigned char)(each - '0') < 10; }

INLINE const char *past_blanks(const char *at) {
    while (*at == ' ' || *at == '\t') at++;
    return at;
}

/* The next quote, backslash or control code. */
INLINE const char *plain_end(const char *at, const char *limit) {
    for (;; at += 8) {
        uint64_t word = load(at, limit), a = word ^ EACH_BYTE('"'), b = word ^ EACH_BYTE('\\');
        uint64_t marks = ((a - EACH_BYTE(1)) & ~a) | ((b - EACH_BYTE(1)) & ~b) |
                         ((word - EACH_BYTE(' ')) & ~word);
        if (marks &= EACH_BYTE(0x80)) return at + (__builtin_ctzll(marks) >> 3);
    }
}

static const char *past_string(const char *at, const char *limit) {
    for (at++; *(at = plain_end(at, limit)) == '\\'; at += 2) {
        if (!at[1] || !strchr("\"\\/bfnrtu", at[1])) return NULL;
        for (int place = 2; at[1] == 'u' && place < 6; place++)
            if (!is_digit(at[place]) && (unsigned char)((at[place] | 32) - 'a') > 5) return NULL;
    }
    return *at == '"' ? at + 1 : NULL;
}

/* Of one or more. */
INLINE const char *past_digits(const char *at, const char *limit) {
    if (!is_digit(*at)) return NULL;
    for (int count = 8; count == 8; at += count) count = leading_digits(load(at, limit));
    return at;
}

INLINE const char *past_scalar(const char *at, const char *limit) {
    if (*at == '"') return past_string(at, limit);
    if (*at > '9') {
        const char *word = *at == 't' ? "true" : *at == 'f' ? "false" : "null";
        while (*word && *at == *word) at++, word++;
        return *word ? NULL : at;
    }
    at += *at == '-';
    at = *at == '0' ? at + 1 : past_digits(at, limit);
    if (at && *at == '.') at = past_digits(at + 1, limit);
    if (at && (*at | 32) == 'e') at = past_digits(at + 1 + (at[1] == '-' || at[1] == '+'), limit);
    return at;
}

/* A null is an empty cell, and a number that is wanted as text is as it was written. */
INLINE bool add_scalar(Column *column, int32_t row, const char *at, const char *end,
                       const char *limit) {
    const bool is_null = at == end || *at == 'n';
    if (column->kind == '.') {
        double *value = (double *)column->values + row;
        *value = NAN;
        return is_null || read_number(at, limit, '.', value) == end;
    }
    if (is_null)
        end = at;
    else if (*at == '"' && plain_end(++at, limit) != --end)
        return false;
    return add_string(column, row, at, (size_t)(end - at), limit);
}

/* Passes an object or array. The names of the keys in `open` have matched as far as `offset`. */
static const char *past_members(Picking *picking, const char *at, uint32_t open, size_t offset,
                                int depth) {
    const char *const limit = picking->limit, closer = *at == '{' ? '}' : ']';
    if (depth > MOST_DEPTH) return NULL;
    if (*(at = past_blanks(at + 1)) == closer) return at + 1;
    for (;; at = past_blanks(at + 1)) {
        uint32_t inner = 0;
        size_t end = offset;
        Column *wanted = NULL;
        if (closer == '}') {
            const char *name = at + 1;
            if (*at != '"' || *(at = plain_end(name, limit)) != '"') return NULL;
            end += (size_t)(at - name);
            for (uint32_t left = open; left; left &= left - 1) {
                const int place = __builtin_ctz(left);
                Key *key = &picking->keys[place];
                if (end > key->size || (end < key->size && key->name[end] != '.')) continue;
                size_t same = offset;
                while (same < end && key->name[same] == name[same - offset]) same++;
                if (same < end) continue;
                if (key->met >> end & 1) return NULL; /* a repeat, of which the last would win */
                key->met |= UINT64_C(1) << end;
                if (end < key->size)
                    inner |= UINT32_C(1) << place;
                else if (wanted)
                    return NULL;
                else
                    wanted = &picking->columns[place];
            }
            if (*(at = past_blanks(at + 1)) != ':') return NULL;
            at = past_blanks(at + 1);
        }
        const char *value = at;
        if (*at == '{' || *at == '[')
            at = wanted ? NULL : past_members(picking, at, *at == '{' ? inner : 0, end + 1, depth + 1);
        else if ((at = past_scalar(at, limit)) && wanted &&
                 !add_scalar(wanted, picking->row, value, at, limit))
            return NULL;
        if (!at) return NULL;
        if (*(at = past_blanks(at)) != ',') return *at == closer ? at + 1 : NULL;
    }
}

/* Fills the columns, if the chunk is exactly `rows` lines of an object each. `names` has each
 * column's key, followed by a line end. */
static bool pick(const char *at, const char *limit, const char *names, const char *names_limit,
                 Column *columns, size_t width, int32_t rows) {
    if (!width || width > MOST_KEYS || at == limit || limit[-1] != '\n' || limit - at > INT32_MAX)
        return false;
    Picking picking = {.columns = columns, .limit = limit};
    for (size_t place = 0; place < width; place++) {
        const char *end = memchr(names, '\n', (size_t)(names_limit - names)), kind = columns[place].kind;
        if (!end || end - names > LONGEST_KEY || (kind != '.' && kind != TEXT && kind != LABELS))
            return false;
        picking.keys[place] = (Key){names, (size_t)(end - names), 0};
        names = end + 1;
    }
    for (; picking.row < rows; picking.row++) {
        if (at == limit || *at != '{') return false;
        at = past_members(&picking, at, UINT32_MAX >> (MOST_KEYS - width), 0, 0);
        if (!at || *(at = past_blanks(at)) != '\n') return false;
        for (size_t place = 0; place < width; place++) {
            Key *key = &picking.keys[place];
            if (!(key->met >> key->size) && !add_scalar(&columns[place], picking.row, at, at, limit))
                return false;
            key->met = 0;
        }
        at++;
    }
    return at == limit;
}
