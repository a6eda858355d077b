// Reaching the package's Python: its goldens and its launchers. Each is behind a private op with a Python kernel.
#pragma once

#include "opgen/call.h"

namespace opgen {

inline c10::impl::GenericDict new_dict() { return c10::impl::GenericDict(c10::StringType::get(), c10::AnyType::get()); }

// A list, a tensor or None, as the output is one.
inline Value as_value(const NewTensors& output, c10::ArrayRef<Tensor> tensors) {
  return output.is_list() ? box(tensors) : tensors.empty() ? Value() : box(tensors[0]);
}

// Straight to the Python kernel: no dispatch mode or tracer should see this op.
inline void call_python(const c10::FunctionSchema& caller, const char* name, Stack& stack) {
  const std::string package = caller.name().substr(0, caller.name().find(':'));
  const c10::OperatorHandle op = c10::Dispatcher::singleton().findSchemaOrThrow((package + "::" + name).c_str(), "");
  op.callBoxedForDispatchKey(c10::DispatchKey::CPU, stack);
}

}  // namespace opgen
