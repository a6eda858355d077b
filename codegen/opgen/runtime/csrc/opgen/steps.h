// What an `aten` step is made of, besides calls: giving results to the tensors that the spec declares.
#pragma once

#include "opgen/formula.h"

namespace opgen {

// Each checks the result's dtype and shape. An output, a scratch tensor or an argument that is absent takes nothing.
void assign(Output& output, Tensor result);
void assign(OutputList& output, Tensors results);
void assign(const char* name, const Tensor& argument, Tensor result);
void assign(const char* name, const std::optional<Tensors>& argument, Tensors results);

// `results`, if there are so many.
Tuple unpack(Tuple results, size_t count);

// Leaves `value` empty, so that an output can take a tensor over.
template <class T>
T take(Value& value) {
  return unbox<T>(std::exchange(value, Value()));
}

}  // namespace opgen
