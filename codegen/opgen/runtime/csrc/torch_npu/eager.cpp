// An eager call from Python straight to the dispatcher. It takes only arguments of the plainest types, which torch.ops
// would convert in the same way. Any other call goes to torch.ops, with its overrides, conversions and errors.
#include <ATen/PythonTorchFunctionTLS.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <Python.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/Dtype.h>

#include "opgen/boxing.h"

// From headers that bring pybind11, which takes longer to compile than all of this folder.
TORCH_PYTHON_API extern PyObject* THPVariableClass;
TORCH_PYTHON_API extern PyObject* ParameterClass;
TORCH_PYTHON_API PyObject* THPVariable_Wrap(const at::TensorBase& tensor);
namespace torch {
TORCH_PYTHON_API void translate_exception_to_python(const std::exception_ptr& error);
}

namespace opgen::eager {
namespace {

using Kind = c10::TypeKind;

// Each of these pushes the object's value, or says that it is not plain. Then a Python error may be set.

bool push_tensor(PyObject* object, Stack& stack) {
  const auto* type = reinterpret_cast<PyObject*>(Py_TYPE(object));
  if (type != THPVariableClass && type != ParameterClass) return false;
  // The layout of the object differs between versions of torch.
  static PyObject* const name = PyUnicode_InternFromString("_cdata");
  PyObject* address = PyObject_GetAttr(object, name);
  if (!address) return false;
  auto* tensor = static_cast<c10::TensorImpl*>(PyLong_AsVoidPtr(address));
  Py_DECREF(address);
  stack.emplace_back(Tensor(c10::intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>::reclaim_copy(tensor)));
  return true;
}

bool push_int(PyObject* object, Stack& stack) {
  if (!PyLong_CheckExact(object)) return false;
  int overflow = 0;
  stack.emplace_back(int64_t{PyLong_AsLongAndOverflow(object, &overflow)});
  return !overflow;
}

bool push_float(PyObject* object, Stack& stack) {
  if (!PyFloat_CheckExact(object) && !PyLong_CheckExact(object)) return false;
  stack.emplace_back(PyFloat_AsDouble(object));
  return !PyErr_Occurred();
}

bool push_string(PyObject* object, Stack& stack) {
  Py_ssize_t size = 0;
  const char* text = PyUnicode_CheckExact(object) ? PyUnicode_AsUTF8AndSize(object, &size) : nullptr;
  if (text) stack.emplace_back(std::string(text, size));
  return text;
}

bool push(PyObject* object, const c10::Type& type, Stack& stack);

bool push_list(PyObject* object, const c10::TypePtr& member, Stack& stack) {
  if (!PyList_CheckExact(object) && !PyTuple_CheckExact(object)) return false;
  const bool of_ints = member->kind() == Kind::IntType || member->kind() == Kind::SymIntType;
  c10::impl::GenericList list(of_ints ? c10::TypePtr(c10::IntType::get()) : member);
  list.reserve(PySequence_Fast_GET_SIZE(object));
  for (Py_ssize_t index = 0; index < PySequence_Fast_GET_SIZE(object); ++index) {
    PyObject* item = PySequence_Fast_GET_ITEM(object, index);
    if (!(of_ints ? push_int(item, stack) : push(item, *member, stack))) return false;
    list.push_back(torch::jit::pop(stack));
  }
  stack.emplace_back(std::move(list));
  return true;
}

bool push(PyObject* object, const c10::Type& type, Stack& stack) {
  switch (type.kind()) {
    case Kind::TensorType:
      return push_tensor(object, stack);
    case Kind::OptionalType:
      if (object != Py_None) return push(object, *type.castRaw<c10::OptionalType>()->getElementType(), stack);
      stack.emplace_back();
      return true;
    case Kind::ListType:
      return push_list(object, type.castRaw<c10::ListType>()->getElementType(), stack);
    case Kind::IntType:
    case Kind::ScalarTypeType:
      if (!THPDtype_Check(object)) return push_int(object, stack);
      stack.emplace_back(reinterpret_cast<THPDtype*>(object)->scalar_type);
      return true;
    case Kind::SymIntType:
      return push_int(object, stack);
    case Kind::FloatType:
      return push_float(object, stack);
    case Kind::NumberType:
      return PyLong_CheckExact(object) ? push_int(object, stack) : push_float(object, stack);
    case Kind::BoolType:
      stack.emplace_back(object == Py_True);
      return PyBool_Check(object);
    case Kind::StringType:
      return push_string(object, stack);
    default:
      return false;
  }
}

PyObject* to_python(const Value& result);

template <PyObject* (*make)(Py_ssize_t)>
PyObject* to_sequence(c10::ArrayRef<Value> results) {
  PyObject* sequence = make(std::ssize(results));
  for (size_t index = 0; sequence && index < results.size(); ++index) {
    if (!(PySequence_Fast_ITEMS(sequence)[index] = to_python(results[index]))) Py_CLEAR(sequence);
  }
  return sequence;
}

PyObject* to_python(const Value& result) {
  if (result.isNone()) Py_RETURN_NONE;
  return result.isTensor() ? THPVariable_Wrap(result.toTensor()) : to_sequence<PyList_New>(result.toListRef());
}

// As torch.ops does: pybind11 has its own classes for C++'s standard exceptions.
PyObject* raise(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::bad_alloc& standard) {
    PyErr_SetString(PyExc_MemoryError, standard.what());
  } catch (const std::out_of_range& standard) {
    PyErr_SetString(PyExc_IndexError, standard.what());
  } catch (const std::invalid_argument& standard) {
    PyErr_SetString(PyExc_ValueError, standard.what());
  } catch (const std::domain_error& standard) {
    PyErr_SetString(PyExc_ValueError, standard.what());
  } catch (const std::length_error& standard) {
    PyErr_SetString(PyExc_ValueError, standard.what());
  } catch (const std::range_error& standard) {
    PyErr_SetString(PyExc_ValueError, standard.what());
  } catch (const std::overflow_error& standard) {
    PyErr_SetString(PyExc_OverflowError, standard.what());
  } catch (const std::exception&) {
    torch::translate_exception_to_python(error);
  } catch (...) {
    PyErr_SetString(PyExc_RuntimeError, "Caught an unknown exception!");
  }
  return nullptr;
}

struct Direct {
  c10::OperatorHandle op;
  PyObject* in_torch_ops;
};

PyObject* run(const c10::OperatorHandle& op, Stack& stack) {
  // torch takes the GIL to drop its last reference to a tensor that Python has. So that waits until the GIL is back.
  c10::SmallVector<Value, 8> kept;
  for (const Value& argument : stack) {
    if (argument.isTensor() || argument.isList()) kept.push_back(argument);
  }
  {
    const auto resume = c10::make_scope_exit([thread = PyEval_SaveThread()] { PyEval_RestoreThread(thread); });
    op.callBoxed(stack);
  }
  if (stack.empty()) Py_RETURN_NONE;
  return stack.size() == 1 ? to_python(stack[0]) : to_sequence<PyTuple_New>(stack);
}

PyObject* call(PyObject* self, PyObject* const* arguments, Py_ssize_t count) {
  const Direct& direct = *static_cast<Direct*>(PyCapsule_GetPointer(self, nullptr));
  const std::vector<c10::Argument>& parameters = direct.op.schema().arguments();
  try {
    Stack stack;
    // A list takes one more place while it is filled.
    stack.reserve(count + 1);
    bool is_plain = count == std::ssize(parameters) && !at::impl::torch_function_mode_enabled();
    for (Py_ssize_t index = 0; is_plain && index < count; ++index) {
      is_plain = push(arguments[index], *parameters[index].real_type(), stack);
    }
    if (is_plain) return run(direct.op, stack);
  } catch (...) {
    return raise(std::current_exception());
  }
  PyErr_Clear();
  return PyObject_Vectorcall(direct.in_torch_ops, arguments, count, nullptr);
}

PyMethodDef method = {"direct_call", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call)),
                      METH_FASTCALL, nullptr};

}  // namespace

// A builtin that calls the op, which must return only tensors. It takes every argument by position, as `in_torch_ops`
// must too.
extern "C" C10_EXPORT PyObject* opgen_direct_call(const char* name, const char* overload, PyObject* in_torch_ops) {
  auto* direct = new Direct{c10::Dispatcher::singleton().findSchemaOrThrow(name, overload), Py_NewRef(in_torch_ops)};
  PyObject* self = PyCapsule_New(direct, nullptr, nullptr);
  PyObject* function = self ? PyCFunction_New(&method, self) : nullptr;
  Py_XDECREF(self);
  return function;
}

}  // namespace opgen::eager
