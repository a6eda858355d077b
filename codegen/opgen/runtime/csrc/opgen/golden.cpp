// Reaching an op's golden, through the two private ops that `golden_ops.py` implements.
#include <ATen/core/jit_type.h>

#include "opgen/formula.h"
#include "opgen/host.h"
#include "opgen/to_python.h"

namespace opgen {
namespace {

bool is_dtype(const c10::Argument& argument) {
  const auto optional = argument.real_type()->cast<c10::OptionalType>();
  return (optional ? optional->getElementType() : argument.real_type())->kind() == c10::TypeKind::ScalarTypeType;
}

}  // namespace

c10::impl::GenericDict Call::values_for_python() const {
  c10::impl::GenericDict values = new_dict();
  for (size_t index = 0; index < schema_.arguments().size(); ++index) {
    const c10::Argument& argument = schema_.arguments()[index];
    const Value& value = arguments_[index];
    values.insert(argument.name(), is_dtype(argument) ? box_for_python(unbox<std::optional<Dtype>>(value)) : value);
  }
  for (const Name* name = names_; name; name = name->next_) {
    Value value;
    try {
      if (!try_without_data([&] { value = name->for_python(); })) throw ValueError("it depends on data");
    } catch (const UnboundError&) {
    } catch (const std::bad_optional_access&) {
    } catch (const ValueError& error) {
      value = tagged("uncomputable", c10::str("`", name->name(), "` has no value: ", error.what()));
    }
    values.insert_or_assign(name->name(), value);
  }
  return values;
}

void Call::cpu() {
  c10::List<std::string> mutates;
  for (const c10::Argument& argument : schema_.arguments()) {
    if (is_mutable(argument)) mutates.push_back(argument.name());
  }
  c10::impl::GenericDict outputs = new_dict();
  for (const NewTensors* output : outputs_) outputs.insert(output->name(), as_value(*output, output->tensors()));
  Stack stack{op_name_, on_one_device(values_for_python(), device_), mutates, outputs};
  call_python("_golden", stack);
}

void Call::backward(Gradients& gradients) {
  c10::List<std::string> wanted;
  for (const c10::Argument& argument : schema_.arguments()) {
    if (gradients.needed(argument.name())) wanted.push_back(argument.name());
  }
  c10::impl::GenericDict by_output = new_dict();
  Tensors arrived;
  for (const NewTensors* output : outputs_) {
    const c10::ArrayRef<Tensor> members = gradients.arrived(*output);
    by_output.insert(output->name(), as_value(*output, members));
    for (const Tensor& member : members.slice(0, output->tensors().size())) arrived.append(member);
  }
  c10::impl::GenericDict call = new_dict();
  call.insert("values", on_one_device(values_for_python(), device_));
  call.insert("wanted", wanted);
  call.insert("gradients", by_output);
  call.insert("arrived", box(arrived));
  call.insert("draw", box(gradients.draw()));
  Stack stack{op_name_, call};
  call_python("_golden_backward", stack);

  const Value* result = stack[0].toListRef().data();
  for (const std::string& name : wanted.vec()) {
    const Value& input = arguments_[*schema_.argumentIndexWithName(name)];
    Tensors members;
    for_each_tensor(input, [&](const Tensor& tensor) {
      members.append(can_have_gradient(tensor) ? (result++)->toTensor() : Tensor());
    });
    gradients.set(name, members);
  }
}

}  // namespace opgen
