// Initializes CPython, and calls `_wasmill_runtime`.

#include <Python.h>
#include <stdbool.h>

// A call also uses Wasmtime's own stack, whose overflow is a trap. CPython's default assumes a larger one.
#define C_RECURSION_LIMIT 3000

void wasmill_report_error(const char *message);
PyObject *PyInit__wasmill(void), *PyInit_zlib(void), *PyInit__bz2(void), *PyInit__lzma(void), *PyInit__sqlite3(void);
PyObject *PyInit__pydantic_core(void), *PyInit_jiter(void);

static struct _inittab additional_modules[] = {
    {"_wasmill", PyInit__wasmill},
    {"zlib", PyInit_zlib},
    {"_bz2", PyInit__bz2},
    {"_lzma", PyInit__lzma},
    {"_sqlite3", PyInit__sqlite3},
    {"pydantic_core._pydantic_core", PyInit__pydantic_core},
    {"jiter.jiter", PyInit_jiter},
    {NULL},
};

static PyObject *runtime, *run_function;

// The runtime reports the plugin's exceptions, so this one is a failure of the runtime itself.
static void report_exception(void) {
  PyObject *exception = PyErr_GetRaisedException();
  PyObject *traceback = PyImport_ImportModule("traceback");
  PyObject *lines = traceback ? PyObject_CallMethod(traceback, "format_exception", "O", exception) : NULL;
  PyErr_Clear();
  PyObject *text = lines ? PyUnicode_Join(Py_GetConstant(Py_CONSTANT_EMPTY_STR), lines) : PyObject_Repr(exception);
  const char *message = text ? PyUnicode_AsUTF8(text) : NULL;
  PyErr_Clear();
  wasmill_report_error(message ? message : Py_TYPE(exception)->tp_name);
}

static void finish_call(PyObject *result) {
  if (result) Py_DECREF(result);
  else report_exception();
}

static PyStatus start_interpreter(void) {
  PyPreConfig preconfig;
  PyPreConfig_InitIsolatedConfig(&preconfig);
  preconfig.utf8_mode = 1;
  PyStatus status = Py_PreInitialize(&preconfig);
  if (PyStatus_Exception(status)) return status;
  if (PyImport_ExtendInittab(additional_modules) < 0) return PyStatus_NoMemory();

  static wchar_t *search_paths[] = {L"/.wasmill/lib", L"/.wasmill/packages"};
  PyConfig config;
  PyConfig_InitIsolatedConfig(&config);
  config.site_import = 0;
  config.write_bytecode = 0;
  // Nothing flushes a buffer when a job ends or traps.
  config.buffered_stdio = 0;
  config.module_search_paths_set = 1;
  // These calls fail only if memory is exhausted, which traps first.
  PyConfig_SetWideStringList(&config, &config.module_search_paths, 2, search_paths);
  PyConfig_SetString(&config, &config.stdlib_dir, search_paths[0]);
  PyConfig_SetString(&config, &config.home, L"/.wasmill");
  status = Py_InitializeFromConfig(&config);
  PyConfig_Clear(&config);
  return status;
}

bool wasmill_initialize_interpreter(void) {
  PyStatus status = start_interpreter();
  if (PyStatus_Exception(status)) {
    wasmill_report_error(status.err_msg ? status.err_msg : "the interpreter exited while it started");
    return false;
  }
  PyThreadState_Get()->c_recursion_remaining = C_RECURSION_LIMIT;
  runtime = PyImport_ImportModule("_wasmill_runtime");
  run_function = runtime ? PyObject_GetAttrString(runtime, "run") : NULL;
  if (!run_function) report_exception();
  return run_function;
}

void wasmill_call_prepare(const char *settings, size_t length) {
  finish_call(PyObject_CallMethod(runtime, "prepare", "s#", settings, length));
}

void wasmill_call_evaluate(void) {
  finish_call(PyObject_CallMethod(runtime, "evaluate", NULL));
}

void wasmill_call_run(const char *args, size_t length) {
  PyObject *text = PyUnicode_FromStringAndSize(args, length);
  finish_call(text ? PyObject_CallOneArg(run_function, text) : NULL);
  Py_XDECREF(text);
}
