#include "opgen/formula.h"

#include <ATen/core/jit_type.h>

#include "opgen/host.h"

namespace opgen {
namespace {

// `value` as exactly the type that a schema names.
Value conformed(const Value& value, const c10::TypePtr& type) {
  switch (type->kind()) {
    case c10::TypeKind::OptionalType:
      return value.isNone() ? value : conformed(value, type->containedType(0));
    case c10::TypeKind::ListType: {
      const bool is_symbolic = std::ranges::any_of(value.toListRef(), &Value::isSymInt);
      const c10::TypePtr member = type->containedType(0);
      const bool as_plain_ints = member->kind() == c10::TypeKind::SymIntType && !is_symbolic;
      c10::impl::GenericList list(as_plain_ints ? c10::IntType::get() : member);
      for (const Value& item : value.toListRef()) list.push_back(conformed(item, member));
      return list;
    }
    case c10::TypeKind::TensorType:
      return value.isNone() ? Tensor() : value;
    case c10::TypeKind::IntType:
      return unbox<Int>(value).concrete();
    case c10::TypeKind::FloatType:
      return unbox<Float>(value).concrete();
    default:
      return value;
  }
}

}  // namespace

void Derivatives::add_formula(NameList of, NameList saves, NameList reads) { formulas.push_back({of, saves, reads}); }

Derivatives Call::derivatives() const { return {}; }

void Call::run_backward(Gradients& gradients, c10::Device device,
                        const std::vector<std::vector<Tensor>>& saved_outputs) {
  // torch.compile traces a backward pass under the forward's autocast, and eager mode mostly runs it outside.
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
  device_ = device;
  for (size_t index = 0; index < outputs_.size(); ++index) {
    for (const Tensor& tensor : saved_outputs[index]) outputs_[index]->add(tensor);
  }
  explaining_errors([&] {
    check();
    rule(nullptr);
    backward(gradients);
  });
}

bool can_have_gradient(const Tensor& tensor) {
  return tensor.defined() && (tensor.is_floating_point() || tensor.is_complex());
}

Tensor Gradients::of(const Output& output) const { return output.defined() ? or_zeros(output)[0] : Tensor(); }

Tensor Gradients::or_none(const Output& output) const { return output.defined() ? arrived(output)[0] : Tensor(); }

void Gradients::set(const Names& inputs, const Tuple& gradients) {
  if (inputs.size() != gradients.size()) {
    throw ValueError(c10::str("a formula gave ", gradients.size(), " gradients for ", inputs.size(), " inputs"));
  }
  for (size_t index = 0; index < inputs.size(); ++index) {
    Tensors members;
    for_each_tensor(gradients[index], [&](const Tensor& tensor) { members.append(tensor); });
    set(inputs[index], members);
  }
}

Tuple tuple_of(const Tensors& members) { return Tuple(members.begin(), members.end()); }

Tuple members(const Tuple& tuple, size_t start, size_t stop) { return {tuple.begin() + start, tuple.begin() + stop}; }

// No argument is ever a tuple.
Value by_default() {
  static const Value marker = tagged("default", "");
  return marker;
}

c10::OperatorHandle find_op(std::string_view name) {
  const size_t dot = std::min(name.find('.'), name.size());
  const std::string base(name.substr(0, dot)), overload(name.substr(std::min(dot + 1, name.size())));
  return c10::Dispatcher::singleton().findSchemaOrThrow(base.c_str(), overload.c_str());
}

Stack call_op(const c10::OperatorHandle& op, std::initializer_list<Value> arguments) {
  const std::vector<c10::Argument>& parameters = op.schema().arguments();
  Stack stack(arguments);
  stack.resize(parameters.size(), by_default());
  for (size_t index = 0; index < parameters.size(); ++index) {
    const c10::Argument& parameter = parameters[index];
    Value& value = stack[index];
    value = value.isTuple() ? Value(*parameter.default_value()) : conformed(value, parameter.real_type());
  }
  move_to_one_device(op.schema(), stack);
  op.callBoxed(stack);
  return stack;
}

}  // namespace opgen
