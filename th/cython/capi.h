/* How an extension reaches pyth without linking to it: through one capsule, found on first use.
 * This file is compiled into extensions, so `pyth_api` may only ever gain fields at its end. */
#pragma once

#include <Python.h>

#include <TH/TH.h>

/* Covers `pyth_api`, TH's structs and the classes. An instance is opaque past its PyObject header,
 * so the classes are free to change. */
#define PYTH_ABI_VERSION 1
#define PYTH_CAPSULE "pyth._core.capi.api_1"
/* The fields after `adopt`. Each counts as a symbol, so a pyth without it refuses the import. */
#define PYTH_ADDED_FIELDS 1

enum { PYTH_TENSOR, PYTH_STORAGE, PYTH_GENERATOR };

/* Only `adopt` needs the GIL. Each failure sets a Python exception. */
typedef struct {
    void *(*find)(const char *symbol);
    int (*call_catching)(void (*body)(void *context), void *context);
    void (*raise_caught)(const char *symbol);
    void *(*native)(void *owner, int kind, const char *element);
    PyObject *(*adopt)(void *native, int kind, const char *element);
    int (*declare_write)(PyObject *target);
} pyth_api;

static inline const pyth_api *pyth_get_api(void)
{
    static const pyth_api *known;
    const pyth_api *api = __atomic_load_n(&known, __ATOMIC_ACQUIRE);
    if (__builtin_expect(!api, 0)) {
        PyGILState_STATE gil = PyGILState_Ensure();
        /* The first call may be one that cleans up after an exception. */
        PyObject *type, *value, *traceback;
        PyErr_Fetch(&type, &value, &traceback);
        PyObject *module = PyImport_ImportModule("pyth._core.capi");
        api = module ? (const pyth_api *)PyCapsule_Import(PYTH_CAPSULE, 0) : NULL;
        Py_XDECREF(module);
        if (type)
            PyErr_Restore(type, value, traceback);
        PyGILState_Release(gil);
        __atomic_store_n(&known, api, __ATOMIC_RELEASE);
    }
    return api;
}

static inline void *pyth_address_of(const char *symbol)
{
    const pyth_api *api = pyth_get_api();
    return api ? api->find(symbol) : NULL;
}

static inline int pyth_catch(const char *name, void (*body)(void *), void *context)
{
    const pyth_api *api = pyth_get_api();
    if (!api)
        return -1;
    if (api->call_catching(body, context) == 0)
        return 0;
    api->raise_caught(name);
    return -1;
}

/* Runs `body(call)`, where `call` starts with room for the function's address. */
static inline int pyth_guard(const char *symbol, void **found, void (*body)(void *), void *call)
{
    void *function = __atomic_load_n(found, __ATOMIC_ACQUIRE);
    if (__builtin_expect(!function, 0)) {
        if (!(function = pyth_address_of(symbol)))
            return -1;
        __atomic_store_n(found, function, __ATOMIC_RELEASE);
    }
    memcpy(call, &function, sizeof function);
    return pyth_catch(symbol, body, call);
}

#define PYTH_AS(name, address) (__extension__(__typeof__(&name))(address))

/* Replaces a function's last named argument, a format, with the text that it gives. */
#define PYTH_FORMAT(format)                                                                        \
    char text[2048];                                                                               \
    va_list values;                                                                                \
    va_start(values, format);                                                                      \
    vsnprintf(text, sizeof text, format, values);                                                  \
    va_end(values);                                                                                \
    format = text

static inline void *pyth_native(void *owner, int kind, const char *element)
{
    const pyth_api *api = pyth_get_api();
    return api ? api->native(owner, kind, element) : NULL;
}

static inline PyObject *pyth_adopt(void *native, int kind, const char *element)
{
    const pyth_api *api = pyth_get_api();
    return api ? api->adopt(native, kind, element) : NULL;
}

static inline int pyth_declare_write(PyObject *target)
{
    const pyth_api *api = pyth_get_api();
    return api ? api->declare_write(target) : -1;
}
