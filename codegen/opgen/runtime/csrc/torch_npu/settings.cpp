// torch_npu's settings. It exports them only as the builtins of its Python module, which run no Python code.
#include <Python.h>
#include <c10/util/ScopeExit.h>

#include <unordered_map>

#include "opgen/npu_backend.h"

namespace opgen::backend {
namespace {

// It also guards each static below. Those go by the address of a string literal.
auto hold_gil() {
  return c10::make_scope_exit([state = PyGILState_Ensure()] { PyGILState_Release(state); });
}

PyObject* told(PyObject* answer, const char* subject) {
  if (answer) return answer;
  PyErr_Clear();
  throw ValueError(c10::str("torch_npu does not tell ", subject));
}

PyObject* builtin(const char* name) {
  PyObject* module = told(PyImport_ImportModule("torch_npu._C"), "its settings");
  const auto release = c10::make_scope_exit([module] { Py_DECREF(module); });
  return told(PyObject_GetAttrString(module, name), "its settings");
}

}  // namespace

c10::SmallVector<std::string, 3> options(std::initializer_list<const char*> names) {
  const auto gil = hold_gil();
  static PyObject* get_option = nullptr;
  static std::unordered_map<const char*, PyObject*> keys;
  if (!get_option) get_option = builtin("_npu_getOption");
  c10::SmallVector<std::string, 3> values;
  for (const char* name : names) {
    PyObject*& key = keys[name];
    if (!key) key = told(PyUnicode_FromString(name), name);
    PyObject* value = told(PyObject_CallOneArg(get_option, key), name);
    values.emplace_back(PyBytes_Check(value) ? PyBytes_AS_STRING(value) : "");
    Py_DECREF(value);
  }
  return values;
}

bool cann_at_least(const char* release) {
  const auto gil = hold_gil();
  static PyObject* compare = nullptr;
  static std::unordered_map<const char*, bool> answers;
  if (const auto known = answers.find(release); known != answers.end()) return known->second;
  if (!compare) compare = builtin("_is_gte_cann_version");
  PyObject* answer = told(PyObject_CallFunction(compare, "ss", release, "CANN"), "CANN's version");
  const auto drop = c10::make_scope_exit([answer] { Py_DECREF(answer); });
  return answers[release] = PyObject_IsTrue(answer);
}

}  // namespace opgen::backend
