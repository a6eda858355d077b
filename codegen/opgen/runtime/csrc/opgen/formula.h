// What a gradient formula is made of: the gradients of one backward call, and calls of other ops.
#pragma once

#include "opgen/call.h"

namespace opgen {

using Names = std::vector<std::string_view>;
// The same as generated code writes it, which is quicker to compile. It lives within one statement.
using NameList = std::initializer_list<std::string_view>;
// What an op with several results returns.
using Tuple = std::vector<Value>;

struct Formula {
  Names of;
  Names saves = {};
  // The outputs whose gradients it reads.
  Names reads = {};
};

struct Derivatives {
  void add_formula(NameList of, NameList saves, NameList reads);

  std::vector<Formula> formulas = {};
  Names non_differentiable = {};
  bool from_golden = false;
};

bool can_have_gradient(const Tensor& tensor);

class Gradients {
 public:
  // False also for a name that is no tensor argument.
  virtual bool needed(std::string_view input) const = 0;
  // The gradient of each of the output's tensors. One that did not arrive is undefined.
  virtual c10::ArrayRef<Tensor> arrived(const NewTensors& output) const = 0;
  // The same, with zeros for one that did not arrive.
  virtual Tensors or_zeros(const NewTensors& output) const = 0;
  // The record of a random op's draw, for `backward: golden`. Undefined for any other op.
  virtual Tensor draw() const = 0;
  // One of the ints that the forward pass returned. Other results are not counted.
  virtual Int returned_int(size_t index) const = 0;
  // The engine casts each gradient to its input's dtype, and sums it to that input's shape.
  virtual void set(std::string_view input, c10::ArrayRef<Tensor> gradients) = 0;

  Tensor of(const Output& output) const;
  Tensors of(const OutputList& output) const { return or_zeros(output); }
  Tensor or_none(const Output& output) const;
  void set(const Names& inputs, const Tuple& gradients);

 protected:
  ~Gradients() = default;
};

template <class... Members>
Tuple tuple(const Members&... members) {
  return {box(members)...};
}

Tuple tuple_of(const Tensors& members);
Tuple members(const Tuple& tuple, size_t start, size_t stop);

// An argument that a call leaves at its default.
Value by_default();

template <size_t N>
struct OpName {
  constexpr OpName(const char (&name)[N]) { std::copy_n(name, N, text); }
  char text[N];
};

c10::OperatorHandle find_op(std::string_view name);
Stack call_op(const c10::OperatorHandle& op, std::initializer_list<Value> arguments);

// Calls an op through the dispatcher, so that autograd and torch.compile see it.
template <OpName name, class Result = Tensor, class... Arguments>
Result call(const Arguments&... arguments) {
  static const c10::OperatorHandle op = find_op(name.text);
  Stack results = call_op(op, {box(arguments)...});
  if constexpr (std::same_as<Result, Tuple>) {
    return results;
  } else {
    return unbox<Result>(results[0]);
  }
}

}  // namespace opgen
