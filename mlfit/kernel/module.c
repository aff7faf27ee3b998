/* The kernel's functions for Python, against the stable ABI. Each releases the GIL. */

#include <pyconfig.h>
#ifndef Py_GIL_DISABLED /* free-threaded Python has no stable ABI */
#define Py_LIMITED_API 0x030A0000
#endif
#define PY_SSIZE_T_CLEAN
#include <Python.h>

/* Newer headers assume a newer Python, whatever Py_LIMITED_API says. From 3.12 Py_RETURN_NONE may
 * take no reference, so it is not used. From 3.13 they call functions that refuse "y#" before 3.13,
 * though the stable ABI keeps these, which accept it. */
#if defined(Py_LIMITED_API) && PY_VERSION_HEX >= 0x030D0000
PyAPI_FUNC(int) _PyArg_ParseTuple_SizeT(PyObject *, const char *, ...);
PyAPI_FUNC(PyObject *) _Py_BuildValue_SizeT(const char *, ...);
#define PyArg_ParseTuple _PyArg_ParseTuple_SizeT
#define Py_BuildValue _Py_BuildValue_SizeT
#endif

#include "columns.h"
#include "objects.h"
#include "search.h"
#include "singles.h"
#include "wholes.h"

/* A list with a bytearray for each column's values, which `columns` is made to point into. */
static PyObject *allocated(Column *columns, const char *kinds, Py_ssize_t width, int rows) {
    PyObject *list = PyList_New(width);
    for (Py_ssize_t at = 0; list && at < width; at++) {
        Py_ssize_t size = (Py_ssize_t)value_size(kinds[at]) * rows;
        PyObject *values = PyByteArray_FromStringAndSize(NULL, size);
        if (!values || PyList_SetItem(list, at, values))
            Py_CLEAR(list);
        else
            columns[at] = (Column){.kind = kinds[at], .values = PyByteArray_AsString(values)};
    }
    return list;
}

/* Turns each of the list's values into (values, texts, odd). */
static bool completed(PyObject *list, const Column *columns, Py_ssize_t width) {
    for (Py_ssize_t at = 0; at < width; at++) {
        const Buffer *texts = &columns[at].texts, *odd = &columns[at].odd;
        PyObject *parts = Py_BuildValue("Oy#y#", PyList_GetItem(list, at),
                                        texts->data ? texts->data : "", (Py_ssize_t)texts->size,
                                        odd->data ? odd->data : "", (Py_ssize_t)odd->size);
        if (!parts || PyList_SetItem(list, at, parts)) return false;
    }
    return true;
}

/* (columns, whether a row is bare), or None: of JSON Lines if there are `keys`. */
static PyObject *parsed(Chunk chunk, int rows, const char *kinds, Py_ssize_t width,
                        const char *keys, Py_ssize_t key_bytes) {
    /* Each cell or object takes a byte, so this also bounds the memory by the size of the input. */
    const Py_ssize_t size = chunk.limit - chunk.data;
    if (rows <= 0 || !width || (keys ? width > MOST_KEYS || rows > size : rows > size / width))
        return Py_NewRef(Py_None);
    Column *columns = calloc((size_t)width, sizeof(Column));
    if (!columns) return PyErr_NoMemory();
    PyObject *list = allocated(columns, kinds, width, rows), *result = NULL;
    if (list) {
        PyThreadState *state = PyEval_SaveThread();
        Outcome outcome = GAVE_UP;
        if (!keys)
            outcome = scan(chunk, columns, (size_t)width, rows);
        else if (pick(chunk.data, chunk.limit, keys, keys + key_bytes, columns, (size_t)width, rows))
            outcome = CLEAN;
        PyEval_RestoreThread(state);
        if (outcome == GAVE_UP)
            result = Py_NewRef(Py_None);
        else if (completed(list, columns, width))
            result = Py_BuildValue("OO", list, outcome == HAS_BARE_ROW ? Py_True : Py_False);
        Py_DECREF(list);
    }
    release(columns, (size_t)width);
    return result;
}

/* split(data, rows, kinds, delimiter, has_quotes) */
static PyObject *py_split(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *data, *kinds;
    Py_ssize_t size, width;
    int rows, has_quotes;
    char delimiter;
    if (!PyArg_ParseTuple(arguments, "y#iy#cp", &data, &size, &rows, &kinds, &width, &delimiter,
                          &has_quotes))
        return NULL;
    return parsed((Chunk){data, data + size, delimiter, has_quotes}, rows, kinds, width, NULL, 0);
}

/* pick(data, rows, kinds, keys), with a line end after each key. */
static PyObject *py_pick(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *data, *kinds, *keys;
    Py_ssize_t size, width, key_bytes;
    int rows;
    if (!PyArg_ParseTuple(arguments, "y#iy#y#", &data, &size, &rows, &kinds, &width, &keys,
                          &key_bytes))
        return NULL;
    return parsed((Chunk){data, data + size, 0, false}, rows, kinds, width, keys, key_bytes);
}

/* as_decimals(singles) takes aligned floats, and gives doubles. */
static PyObject *py_as_decimals(PyObject *module, PyObject *arguments) {
    (void)module;
    const float *singles;
    Py_ssize_t bytes;
    if (!PyArg_ParseTuple(arguments, "y#", &singles, &bytes)) return NULL;
    PyObject *result = PyByteArray_FromStringAndSize(NULL, bytes / 4 * 8);
    if (!result) return NULL;
    double *found = (void *)PyByteArray_AsString(result);
    PyThreadState *state = PyEval_SaveThread();
    as_decimals(singles, (size_t)bytes / 4, found);
    PyEval_RestoreThread(state);
    return result;
}

/* trim(texts, ends) takes aligned int32s, and gives int32 offsets and the bytes that they cut. */
static PyObject *py_trim(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *texts;
    const int32_t *ends;
    Py_ssize_t size, end_bytes;
    if (!PyArg_ParseTuple(arguments, "y#y#", &texts, &size, &ends, &end_bytes)) return NULL;
    PyObject *result = PyByteArray_FromStringAndSize(NULL, end_bytes + 4 + size + SLACK);
    if (!result) return NULL;
    char *start = PyByteArray_AsString(result);
    PyThreadState *state = PyEval_SaveThread();
    bool is_done = size < INT32_MAX && trim(texts, (size_t)size, ends, (size_t)end_bytes / 4,
                                            start + end_bytes + 4, (void *)start);
    PyEval_RestoreThread(state);
    if (is_done) return result;
    Py_DECREF(result);
    return PyErr_Format(PyExc_ValueError, "the ends do not rise within the texts");
}

/* survey(data, marks) gives the number of line ends, and the marks that the data lacks. */
static PyObject *py_survey(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *data, *given;
    Py_ssize_t size, given_count;
    if (!PyArg_ParseTuple(arguments, "y#y#", &data, &size, &given, &given_count)) return NULL;
    char marks[32];
    size_t count = (size_t)given_count < sizeof marks ? (size_t)given_count : sizeof marks;
    memcpy(marks, given, count);
    PyThreadState *state = PyEval_SaveThread();
    size_t lines = survey(data, (size_t)size, marks, &count);
    PyEval_RestoreThread(state);
    return Py_BuildValue("ny#", (Py_ssize_t)lines, marks, (Py_ssize_t)count);
}

/* holds_word(data, word) */
static PyObject *py_holds_word(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *data, *word;
    Py_ssize_t size, length;
    if (!PyArg_ParseTuple(arguments, "y#y#", &data, &size, &word, &length)) return NULL;
    PyThreadState *state = PyEval_SaveThread();
    bool is_held = holds_word(data, (size_t)size, word, (size_t)length);
    PyEval_RestoreThread(state);
    return PyBool_FromLong(is_held);
}

/* has_plain_quotes(data, delimiter) */
static PyObject *py_has_plain_quotes(PyObject *module, PyObject *arguments) {
    (void)module;
    const char *data;
    Py_ssize_t size;
    char delimiter;
    if (!PyArg_ParseTuple(arguments, "y#c", &data, &size, &delimiter)) return NULL;
    PyThreadState *state = PyEval_SaveThread();
    bool is_plain = has_plain_quotes(data, (size_t)size, delimiter);
    PyEval_RestoreThread(state);
    return PyBool_FromLong(is_plain);
}

/* decimal_units(values, runs) takes aligned doubles: `runs` has each one's count and largest size.
 * It gives doubles too: each run's unit, and then every value in its unit. */
static PyObject *py_decimal_units(PyObject *module, PyObject *arguments) {
    (void)module;
    const double *values, *runs;
    Py_ssize_t value_bytes, run_bytes;
    if (!PyArg_ParseTuple(arguments, "y#y#", &values, &value_bytes, &runs, &run_bytes)) return NULL;
    const size_t size = (size_t)value_bytes / 8, run_count = (size_t)run_bytes / 16;
    PyObject *result = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)(8 * (run_count + size)));
    if (!result) return NULL;
    double *units = (void *)PyByteArray_AsString(result), *wholes = units + run_count;
    size_t run = 0, at = 0;
    PyThreadState *state = PyEval_SaveThread();
    for (; run < run_count && runs[2 * run] >= 0 && runs[2 * run] <= (double)(size - at); run++) {
        const size_t count = (size_t)runs[2 * run];
        units[run] = decimal_unit(values + at, count, runs[2 * run + 1], wholes + at);
        at += count;
    }
    PyEval_RestoreThread(state);
    if (run == run_count && at == size) return result;
    Py_DECREF(result);
    return PyErr_Format(PyExc_ValueError, "the runs do not add up to the values");
}

static PyMethodDef functions[] = {
    {"split", py_split, METH_VARARGS, NULL},
    {"pick", py_pick, METH_VARARGS, NULL},
    {"as_decimals", py_as_decimals, METH_VARARGS, NULL},
    {"trim", py_trim, METH_VARARGS, NULL},
    {"survey", py_survey, METH_VARARGS, NULL},
    {"holds_word", py_holds_word, METH_VARARGS, NULL},
    {"has_plain_quotes", py_has_plain_quotes, METH_VARARGS, NULL},
    {"decimal_units", py_decimal_units, METH_VARARGS, NULL},
    {0},
};
static PyModuleDef_Slot slots[] = {
#ifdef Py_GIL_DISABLED
    {Py_mod_gil, Py_MOD_GIL_NOT_USED}, /* calls share nothing */
#endif
    {0},
};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_compiled", .m_methods = functions,
                                 .m_slots = slots};

PyMODINIT_FUNC PyInit__compiled(void) { return PyModuleDef_Init(&definition); }
