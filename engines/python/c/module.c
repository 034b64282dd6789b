// The built-in module `_wasmill`, which converts between Python's objects and the arguments of the Rust functions.

#include <Python.h>
#include <stdbool.h>

typedef struct {
  const char *password;
  Py_ssize_t password_length;
  const char *salt;
  Py_ssize_t salt_length;
  char *key;
  Py_ssize_t key_length;
} DerivationBuffers;

PyObject *wasmill_call_host(const char *request, size_t request_length, const void *payload, size_t payload_length);
bool wasmill_derive_pbkdf2(DerivationBuffers *buffers, const char *hash_name, uint32_t iterations);
bool wasmill_derive_scrypt(DerivationBuffers *buffers, uint8_t log_n, uint32_t r, uint32_t p);

PyObject *wasmill_create_reply(const char *json, size_t json_length, const char *bytes, size_t bytes_length) {
  return Py_BuildValue("s#y#", json, json_length, bytes, bytes_length);
}

static PyObject *call_host(PyObject *module, PyObject *const *args, Py_ssize_t argument_count) {
  if (argument_count < 1 || argument_count > 2) {
    return PyErr_Format(PyExc_TypeError, "call_host expected 1 or 2 arguments, got %zd", argument_count);
  }
  Py_ssize_t request_length;
  const char *request = PyUnicode_AsUTF8AndSize(args[0], &request_length);
  Py_buffer payload = {0};
  if (!request || (argument_count == 2 && PyObject_GetBuffer(args[1], &payload, PyBUF_SIMPLE) < 0)) return NULL;
  PyObject *reply = wasmill_call_host(request, request_length, payload.len ? payload.buf : "", payload.len);
  PyBuffer_Release(&payload);
  return reply;
}

static PyObject *allocate_key(DerivationBuffers *buffers) {
  PyObject *key = PyBytes_FromStringAndSize(NULL, buffers->key_length);
  if (key) buffers->key = PyBytes_AS_STRING(key);
  return key;
}

static PyObject *derive_pbkdf2(PyObject *module, PyObject *args) {
  DerivationBuffers buffers;
  const char *hash_name;
  int iterations;
  if (!PyArg_ParseTuple(args, "y#y#nsi", &buffers.password, &buffers.password_length, &buffers.salt,
                        &buffers.salt_length, &buffers.key_length, &hash_name, &iterations)) {
    return NULL;
  }
  PyObject *key = allocate_key(&buffers);
  if (!key || wasmill_derive_pbkdf2(&buffers, hash_name, iterations)) return key;
  Py_DECREF(key);
  return PyErr_Format(PyExc_ValueError, "pbkdf2_hmac does not support the hash %s", hash_name);
}

static PyObject *derive_scrypt(PyObject *module, PyObject *args) {
  DerivationBuffers buffers;
  uint8_t log_n;
  int r, p;
  if (!PyArg_ParseTuple(args, "y#y#nbii", &buffers.password, &buffers.password_length, &buffers.salt,
                        &buffers.salt_length, &buffers.key_length, &log_n, &r, &p)) {
    return NULL;
  }
  PyObject *key = allocate_key(&buffers);
  if (!key || wasmill_derive_scrypt(&buffers, log_n, r, p)) return key;
  Py_DECREF(key);
  return PyErr_Format(PyExc_ValueError, "scrypt does not support n=2**%d, r=%d, p=%d", log_n, r, p);
}

static PyMethodDef functions[] = {
    {"call_host", _PyCFunction_CAST(call_host), METH_FASTCALL},
    {"derive_pbkdf2", derive_pbkdf2, METH_VARARGS},
    {"derive_scrypt", derive_scrypt, METH_VARARGS},
    {NULL},
};

PyObject *PyInit__wasmill(void) {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_wasmill", .m_methods = functions};
  return PyModuleDef_Init(&definition);
}
