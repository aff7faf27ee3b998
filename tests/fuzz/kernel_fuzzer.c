/* Feeds the kernel any bytes. What it accepts is split again naively, and numbers go to strtod.
 *
 * An input is the delimiter, a byte of flags, a byte that gives four columns their kinds, and text.
 */

#include "../../mlfit/kernel/columns.h"
#include "../../mlfit/kernel/objects.h"
#include "../../mlfit/kernel/search.h"
#include "../../mlfit/kernel/singles.h"
#include "../../mlfit/kernel/wholes.h"

#include <assert.h>
#include <ctype.h>
#include <stdio.h>
#include <strings.h>

/* Copies the cell without its quotes, and returns the place of the separator after it. */
static const char *next_cell(const char *at, Chunk chunk, char *cell, size_t *size) {
    bool is_quoted = chunk.has_quotes && *at == '"';
    for (at += is_quoted, *size = 0; is_quoted || (*at != chunk.delimiter && *at != '\n'); at++) {
        if (is_quoted && *at == '"' && at[1] != '"') {
            is_quoted = false;
            continue;
        }
        at += is_quoted && *at == '"';
        cell[(*size)++] = *at;
    }
    cell[*size] = 0;
    return at;
}

static void check_text(const Column *column, int32_t place, const char *cell, size_t size) {
    const char *text = column->texts.data, *limit = text + column->texts.size;
    while (place--) text = (const char *)memchr(text, '\n', (size_t)(limit - text)) + 1;
    assert(!memcmp(text, cell, size) && text[size] == '\n');
}

static void check_number(const Column *column, int32_t row, char *cell, size_t size) {
    double value = ((double *)column->values)[row];
    if (isnan(value)) {
        const int32_t *odd = (const int32_t *)column->odd.data;
        size_t at = 0, count = column->odd.size / sizeof *odd;
        while (at < count && odd[at] != row) at += 2;
        assert((at < count) == (size > 0));
        if (size) check_text(column, odd[at + 1], cell, size);
        return;
    }
    assert(strspn(cell, column->kind == '.' ? " +-0123456789eE." : " +-0123456789eE,") == size);
    char *end = strchr(cell, ',');
    if (end) *end = '.';
    double expected = strtod(cell, &end);
    assert(end > cell && !end[strspn(end, " ")] && !memcmp(&value, &expected, sizeof value));
}

static void check_wholes(const double *values, size_t size) {
    double largest = 0, *wholes = malloc(size * sizeof *wholes);
    for (size_t at = 0; at < size; at++) largest = fmax(largest, fabs(values[at]));
    double unit = decimal_unit(values, size, largest, wholes);
    for (size_t at = 0; unit && at < size; at++)
        assert(isnan(values[at]) ||
               (wholes[at] == rint(wholes[at]) && wholes[at] / unit == values[at]));
    free(wholes);
}

static void check_trim(const Column *column, size_t rows) {
    const int32_t *ends = column->values;
    char *to = malloc(column->texts.size + SLACK);
    int32_t *offsets = malloc((rows + 1) * sizeof *offsets);
    assert(trim(column->texts.data, column->texts.size, ends, rows, to, offsets));
    for (size_t row = 0; row < rows; row++) {
        const char *start = column->texts.data + (row ? ends[row - 1] + 1 : 0);
        const char *end = column->texts.data + ends[row];
        while (start < end && isspace((unsigned char)end[-1])) end--;
        while (start < end && isspace((unsigned char)*start)) start++;
        assert(offsets[row + 1] - offsets[row] == end - start);
        assert(!memcmp(to + offsets[row], start, (size_t)(end - start)));
    }
    free(to);
    free(offsets);
}

static void check(Chunk chunk, const Column *columns, size_t width, int32_t rows) {
    const char *at = chunk.data;
    char *cell = malloc((size_t)(chunk.limit - at) + 1);
    for (int32_t row = 0; row < rows; row++) {
        for (const Column *column = columns; column < columns + width; column++) {
            size_t size;
            at = next_cell(at, chunk, cell, &size);
            assert(*at++ == (column == columns + width - 1 ? '\n' : chunk.delimiter));
            if (row > 20 && row < rows - 20) continue; /* finding a text is slow */
            if (column->kind == TEXT)
                assert(!memcmp(column->texts.data + ((int32_t *)column->values)[row] - size, cell, size)),
                    check_text(column, row, cell, size);
            else if (column->kind == LABELS)
                check_text(column, ((int32_t *)column->values)[row], cell, size);
            else if (column->kind != SKIP)
                check_number(column, row, cell, size);
        }
    }
    assert(at == chunk.limit);
    if (value_size(columns->kind) == sizeof(double)) check_wholes(columns->values, (size_t)rows);
    if (columns->kind == TEXT) check_trim(columns, (size_t)rows);
    free(cell);
}

static void check_quotes(Chunk chunk) {
    bool is_inside = false, is_plain = true;
    for (const char *at = chunk.data; at < chunk.limit; at++) {
        const char last = at > chunk.data ? at[-1] : '\n';
        if (*at == '"' && !is_inside) is_plain &= last == '"' || last == '\n' || last == chunk.delimiter;
        is_inside ^= *at == '"';
        is_plain &= !(is_inside && *at == '\n');
    }
    const size_t size = (size_t)(chunk.limit - chunk.data);
    assert(has_plain_quotes(chunk.data, size, chunk.delimiter) == (is_plain && !is_inside));
}

/* The first four bytes as a single, against the fewest digits that printf needs for it. */
static void check_single(const uint8_t *input) {
    float single;
    double found;
    char text[32];
    memcpy(&single, input, sizeof single);
    as_decimals(&single, 1, &found);
    for (int digits = 0; !isnan(found); digits++) {
        snprintf(text, sizeof text, "%.*e", digits, single);
        if (strtof(text, NULL) != single) continue;
        assert(strtod(text, NULL) == found);
        break;
    }
}

/* tests/reading/test_kernel.py holds what this accepts to Python's parser. */
static void check_objects(Chunk chunk, Column *columns, size_t width, int32_t rows) {
    static const char NAMES[] = "a\nb.c\nb.c.d\n\n";
    if (!pick(chunk.data, chunk.limit, NAMES, NAMES + sizeof NAMES - 1, columns, width, rows)) return;
    for (const Column *column = columns; column < columns + width; column++)
        for (int32_t row = 0; row < rows && column->kind != '.'; row++) {
            const int32_t value = ((int32_t *)column->values)[row];
            assert(column->kind == TEXT ? column->texts.data[value] == '\n' : value < column->distinct);
        }
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size) {
    if (size < 3) return 0;
    const uint8_t flags = input[1];
    const size_t width = 1 + (flags & 3);
    Chunk chunk = {(const char *)input + 3, (const char *)input + size, (char)input[0], flags & 4};
    char mark = '"';
    size_t absent = 1;
    int32_t rows = (int32_t)survey(chunk.data, size - 3, &mark, &absent);
    assert(absent == !memchr(chunk.data, '"', size - 3));
    bool is_held = false;
    for (const char *at = chunk.data; chunk.limit - at >= 4 && !is_held; at++)
        is_held = (*at | 32) == 'm' && !strncasecmp(at, "mean", 4);
    assert(holds_word(chunk.data, size - 3, "mean", 4) == is_held);
    check_quotes(chunk);
    if (size > 3) check_single(input);
    rows += !!(flags & 16) - (flags & 32 && rows); /* the caller may be wrong about this */
    Column *columns = calloc(width, sizeof *columns);
    for (size_t at = 0; at < width; at++) {
        char kind = (flags & 8 ? ",lt-" : ".lt-")[input[2] >> 2 * at & 3];
        columns[at] = (Column){.kind = kind, .values = malloc(value_size(kind) * (size_t)rows)};
    }
    if (flags & 64)
        check_objects(chunk, columns, width, rows);
    else if (scan(chunk, columns, width, rows) != GAVE_UP)
        check(chunk, columns, width, rows);
    for (size_t at = 0; at < width; at++) free(columns[at].values);
    release(columns, width);
    return 0;
}
