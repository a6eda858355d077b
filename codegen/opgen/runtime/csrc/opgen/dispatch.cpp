#include "opgen/dispatch.h"

#include <ATen/core/LegacyTypeDispatch.h>

#include "opgen/formula.h"
#include "opgen/overlap.h"

namespace opgen {
namespace {

class DeviceKernel final : public c10::OperatorKernel {
 public:
  DeviceKernel(const char* op_name, WithCall with_call, void (Call::*run)())
      : op_name_(op_name), with_call_(with_call), run_(run) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet, Stack* stack) {
    if (std::ranges::any_of(op.schema().arguments(), is_mutable)) separate_arguments(op_name_, op.schema(), *stack);
    with_call_(op, *stack, [this](Call& call) { (call.*run_)(); });
  }

 private:
  const char* op_name_;
  WithCall with_call_;
  void (Call::*run_)();
};

// What the inner op returned, as the wrapper returns it: a number in place of a tensor with one element.
Value as_result(const Value& value, const c10::Argument& result) {
  if (!value.isTensor() || !is_number(result)) return value;
  const c10::TypeKind kind = result.type()->kind();
  const Dtype dtype = kind == c10::TypeKind::BoolType ? at::kBool : kind == c10::TypeKind::IntType ? at::kLong : at::kDouble;
  return value.toTensor().to(c10::kCPU, dtype).item();
}

class ReturningArguments final : public c10::OperatorKernel {
 public:
  explicit ReturningArguments(const char* inner) : inner_(find_op(inner)) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet, Stack* stack) {
    const std::vector<c10::Argument>& parameters = op.schema().arguments();
    const Stack arguments = torch::jit::pop(*stack, parameters.size());
    Stack outputs = arguments;
    inner_.callBoxed(outputs);
    auto output = outputs.begin();
    for (const c10::Argument& result : op.schema().returns()) {
      const auto is_result = [&](const c10::Argument& p) {
        return p.alias_info() && *p.alias_info() == *result.alias_info();
      };
      stack->push_back(is_mutable(result) ? arguments[std::ranges::find_if(parameters, is_result) - parameters.begin()]
                                          : as_result(*output++, result));
    }
  }

 private:
  c10::OperatorHandle inner_;
};

void bump_versions(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack) {
  const std::vector<c10::Argument>& parameters = op.schema().arguments();
  Tensors mutated;
  for (size_t index = 0; index < parameters.size(); ++index) {
    if (!is_mutable(parameters[index])) continue;
    for_each_tensor(torch::jit::peek(*stack, index, parameters.size()), [&](const Tensor& tensor) {
      if (!tensor.defined()) return;
      TORCH_CHECK(!tensor.is_inference() || c10::InferenceMode::is_enabled(), op.schema().name(), ": ",
                  parameters[index].name(), " is an inference tensor, which only inference mode may write to");
      mutated.append(tensor);
    });
  }
  {
    const at::AutoDispatchBelowADInplaceOrView below;
    op.redispatchBoxed(keys & c10::after_ADInplaceOrView_keyset, stack);
  }
  for (const Tensor& tensor : mutated) tensor.unsafeGetTensorImpl()->bump_version();
}

}  // namespace

void def(torch::Library& library, const char* schema, std::initializer_list<at::Tag> tags) {
  const std::vector<at::Tag> all_tags(tags);
  library.def(schema, all_tags);
}

void impl(torch::Library& library, const char* name, c10::DispatchKey key, torch::CppFunction&& kernel) {
  library.impl(name, key, std::move(kernel));
}

torch::CppFunction device_kernel(const char* op_name, WithCall with_call, void (Call::*run)()) {
  return torch::CppFunction::makeFromBoxedFunctor(std::make_unique<DeviceKernel>(op_name, with_call, run));
}

torch::CppFunction version_bumping_kernel() { return torch::CppFunction::makeFromBoxedFunction<bump_versions>(); }

torch::CppFunction returning_arguments_kernel(const char* inner) {
  return torch::CppFunction::makeFromBoxedFunctor(std::make_unique<ReturningArguments>(inner));
}

}  // namespace opgen
