// Arranges the heap so that a job writes to few pages, because the host restores each page that a job writes to.

#define Py_BUILD_CORE
#include <Python.h>
#include <internal/pycore_object.h>
#include <internal/pycore_obmalloc.h>
#include <stdbool.h>

// Growing the memory costs more than a small job.
#define FREE_HEAP_BYTES (1 << 20)

// An immortal object is never finalized, so only definitions and immutable values qualify.
static bool is_definition_or_constant(PyObject *object) {
  PyTypeObject *type = Py_TYPE(object);
  return PyType_Check(object) || PyModule_Check(object) || PyCFunction_Check(object) || type == &PyFunction_Type ||
         type == &PyCode_Type || type == &PyMethodDescr_Type || type == &PyWrapperDescr_Type ||
         type == &PyGetSetDescr_Type || type == &PyMemberDescr_Type || type == &PyClassMethodDescr_Type ||
         type == &PyProperty_Type || type == &PyStaticMethod_Type || type == &PyClassMethod_Type ||
         type == &PyUnicode_Type || type == &PyLong_Type || type == &PyFloat_Type || type == &PyBytes_Type;
}

static void set_immortal(PyObject *object) {
  if (object && !_Py_IsImmortal(object)) _Py_SetImmortal(object);
}

static void set_constant_immortal(PyObject *constant) {
  if (PyTuple_CheckExact(constant)) {
    for (Py_ssize_t index = 0; index < PyTuple_GET_SIZE(constant); index++) {
      set_constant_immortal(PyTuple_GET_ITEM(constant, index));
    }
  } else if (PyCode_Check(constant) && !_Py_IsImmortal(constant)) {
    set_constant_immortal(((PyCodeObject *)constant)->co_consts);
    set_constant_immortal(((PyCodeObject *)constant)->co_names);
  }
  set_immortal(constant);
}

static int visit_referent(PyObject *object, void *unused) {
  if (PyCode_Check(object)) set_constant_immortal(object);
  else if (is_definition_or_constant(object)) set_immortal(object);
  if (PyFunction_Check(object)) set_immortal(PyFunction_GET_GLOBALS(object));
  return 0;
}

// Using an object writes to its reference count, unless the object is immortal.
static void set_definitions_immortal(PyObject *objects) {
  for (Py_ssize_t index = 0; index < PyList_GET_SIZE(objects); index++) {
    PyObject *object = PyList_GET_ITEM(objects, index);
    visit_referent(object, NULL);
    Py_TYPE(object)->tp_traverse(object, visit_referent, NULL);
  }
}

// The free blocks of a size class are scattered over many pools. After this, its next blocks are in one pool.
static void fill_partial_pools(void) {
  for (size_t size = ALIGNMENT; size <= SMALL_REQUEST_THRESHOLD; size += ALIGNMENT) {
    void *block;
    do block = PyObject_Malloc(size);
    while (block && POOL_ADDR(block)->ref.count > 1);
  }
}

void wasmill_optimize_snapshot(void) {
  PyGC_Collect();
  PyObject *gc = PyImport_ImportModule("gc");
  if (gc) {
    // `get_objects` omits frozen objects, and a collection writes to every object that is not frozen.
    Py_XDECREF(PyObject_CallMethod(gc, "unfreeze", NULL));
    PyObject *objects = PyObject_CallMethod(gc, "get_objects", NULL);
    if (objects) set_definitions_immortal(objects);
    Py_XDECREF(objects);
    Py_XDECREF(PyObject_CallMethod(gc, "freeze", NULL));
    Py_DECREF(gc);
  }
  PyErr_Clear();
  fill_partial_pools();
  PyMem_RawFree(PyMem_RawMalloc(FREE_HEAP_BYTES));
}
