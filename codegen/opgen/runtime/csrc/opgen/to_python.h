// Reaching the package's Python: its goldens and its launchers. Each is behind a private op with a Python kernel.
#pragma once

#include "opgen/call.h"

namespace opgen {

inline c10::impl::GenericDict new_dict() { return c10::impl::GenericDict(c10::StringType::get(), c10::AnyType::get()); }

// A list, a tensor or None, as the output is one.
inline Value as_value(const NewTensors& output, c10::ArrayRef<Tensor> tensors) {
  return output.is_list() ? box(tensors) : tensors.empty() ? Value() : box(tensors[0]);
}

// One of the package's private ops.
c10::OperatorHandle private_op(const char* name);

// Straight to the Python kernel: no dispatch mode or tracer should see this op, and no saved-tensor hook what it runs.
void call_python(const char* name, Stack& stack);

}  // namespace opgen
