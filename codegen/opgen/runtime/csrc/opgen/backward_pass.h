// One backward pass of an op, as a function of plain values. Eager and compiled autograd both run it.
#pragma once

#include "opgen/dispatch.h"
#include "opgen/roles.h"

namespace opgen {

// Where an argument or an output is in a list of tensors.
struct Span {
  size_t start;
  size_t count;
};

// A call of an op, without its tensors.
struct ForwardCall {
  c10::OperatorHandle op;
  WithCall with_call;
  const Roles* roles;
  c10::Device device = c10::kCPU;
  // A tensor is None here, and a list of them is empty.
  c10::SmallVector<Value, 8> arguments = {};
  // The results that are ints. A formula may read a seed there.
  std::vector<Value> ints = {};
  // Each argument among the inputs' tensors, and each output among the gradients that arrive.
  c10::SmallVector<Span, 8> inputs = {};
  c10::SmallVector<Span, 4> outputs = {};
};

using Flags = c10::SmallVector<bool, 16>;

// The gradient of each tensor of the inputs that is `needed`. `kept` has those tensors, then the outputs', and then the
// record of a random op's draw, if there is one. A tensor whose values were not saved is a meta tensor.
std::vector<Tensor> run_backward(const ForwardCall& call, std::vector<Tensor> kept, const Flags& needed,
                                 c10::ArrayRef<Tensor> arrived);

}  // namespace opgen
