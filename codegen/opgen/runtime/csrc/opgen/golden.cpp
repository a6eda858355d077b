// Reaching an op's golden, through the private ops that `golden_ops.py` and `decomposition.py` implement.
#include <ATen/EmptyTensor.h>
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

c10::impl::GenericDict arguments_for_python(const c10::FunctionSchema& schema, const Value* arguments) {
  c10::impl::GenericDict values = new_dict();
  for (size_t index = 0; index < schema.arguments().size(); ++index) {
    const c10::Argument& argument = schema.arguments()[index];
    const Value& value = arguments[index];
    values.insert(argument.name(), is_dtype(argument) ? box_for_python(unbox<std::optional<Dtype>>(value)) : value);
  }
  return values;
}

Value name_for_python(const Name& name) {
  Value value;
  try {
    if (!try_without_data([&] { value = name.for_python(); })) throw ValueError("it depends on data");
  } catch (const UnboundError&) {
  } catch (const std::bad_optional_access&) {
  } catch (const ValueError& error) {
    value = tagged("uncomputable", c10::str("`", name.name(), "` has no value: ", error.what()));
  }
  return value;
}

c10::impl::GenericDict outputs_for_python(c10::ArrayRef<NewTensors*> outputs) {
  c10::impl::GenericDict values = new_dict();
  for (const NewTensors* output : outputs) values.insert(output->name(), as_value(*output, output->tensors()));
  return values;
}

// Each name stands between spaces.
thread_local std::string names_to_describe;

bool is_to_be_described(const Name& name) {
  return names_to_describe.find(c10::str(" ", name.name(), " ")) != std::string::npos;
}

}  // namespace

// For `decomposition.py`. Until it passes "", this thread's meta kernels tell it the values of these names.
extern "C" [[gnu::visibility("default")]] void opgen_describe_calls(const char* names) { names_to_describe = names; }

c10::impl::GenericDict Call::values_for_python() const {
  c10::impl::GenericDict values = arguments_for_python(schema_, arguments_);
  for (const Name* name = names_; name; name = name->next_) {
    values.insert_or_assign(name->name(), name_for_python(*name));
  }
  return values;
}

void Call::run_on_meta() {
  // Fake tensors turn this key on, and torch.compile runs every op on them before it does anything else with it.
  const bool is_fake = c10::impl::tls_is_dispatch_key_included(c10::DispatchKey::Meta);
  if (is_fake) {
    Stack stack{schema_.name(), schema_.overload_name()};
    call_python("_before_compiling", stack);
  }
  run([&] {
    if (names_to_describe.empty()) {
      draws_later_ = is_fake && draw();
    } else {
      draw_seed_in_graph();
    }
    for (NewTensors* output : outputs_) {
      output->allocate([](const TensorInfo& info) {
        return at::detail::empty_symint_meta(as_sizes(info.shape), info.dtype, {}, c10::kMeta, {}, {});
      });
    }
    if (names_to_describe.empty()) return;
    // No other name is computed, since a `let` that only a launch reads could fix a dynamic size.
    c10::impl::GenericDict values = arguments_for_python(schema_, arguments_);
    for (const Name* name = names_; name; name = name->next_) {
      if (is_to_be_described(*name)) values.insert_or_assign(name->name(), name_for_python(*name));
    }
    Stack stack{values, outputs_for_python(outputs_)};
    call_python("_describe_call", stack);
  });
}

void Call::cpu() {
  c10::List<std::string> mutates;
  for (const c10::Argument& argument : schema_.arguments()) {
    if (is_mutable(argument)) mutates.push_back(argument.name());
  }
  Stack stack{op_name_, on_one_device(values_for_python(), device_), mutates, outputs_for_python(outputs_)};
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
  call.insert("takes_seed", draw().has_value());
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
