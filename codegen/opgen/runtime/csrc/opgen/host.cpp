#include "opgen/host.h"

namespace opgen {
namespace {

// Filled while the library loads. In most packages it stays empty.
std::vector<std::pair<const c10::FunctionSchema*, uint64_t>>& ops_with_host_arguments() {
  static std::vector<std::pair<const c10::FunctionSchema*, uint64_t>> ops;
  return ops;
}

Value moved_from_host(const Value& value, c10::Device device) {
  if (value.isList()) {
    c10::impl::GenericList members(value.toList().elementType());
    for (const Value& member : value.toListRef()) members.push_back(moved_from_host(member, device));
    return members;
  }
  if (!value.isTensor()) return value;
  const Tensor& tensor = value.toTensor();
  if (!tensor.defined() || !tensor.device().is_cpu() || tensor.unsafeGetTensorImpl()->is_wrapped_number()) return value;
  return tensor.to(device);
}

template <class Number>
List<Number> values_of(const Tensor& tensor) {
  using Wide = std::conditional_t<std::is_same_v<Number, Int>, int64_t, double>;
  if (std::is_integral_v<Wide> && !c10::isIntegralType(tensor.scalar_type(), /*includeBool=*/true)) {
    throw ValueError("the launch reads ints from " + describe(tensor) + "; for floats, write `.to(float32)` first");
  }
  const Tensor wide = tensor.cpu().to(c10::CppTypeToScalarType<Wide>::value).contiguous();
  List<Number> items;
  for (const Wide value : c10::ArrayRef(wide.const_data_ptr<Wide>(), wide.numel())) items.append(value);
  return items;
}

}  // namespace

void keep_on_host(const char* name, const Names& arguments) {
  const c10::FunctionSchema& schema = find_op(name).schema();
  uint64_t bits = 0;
  for (std::string_view argument : arguments) bits |= uint64_t{1} << *schema.argumentIndexWithName(argument);
  ops_with_host_arguments().emplace_back(&schema, bits);
}

uint64_t host_arguments(const c10::FunctionSchema& schema) {
  for (const auto& [known, bits] : ops_with_host_arguments()) {
    if (known == &schema) return bits;
  }
  return 0;
}

template <class Number>
List<Number> tolist(const Tensor& tensor) {
  if (tensor.dim() != 1) throw ValueError(".tolist() needs a tensor with one axis, not " + describe(tensor));
  return values_of<Number>(tensor);
}
template List<Int> tolist(const Tensor&);
template List<Float> tolist(const Tensor&);

template <class Number>
Number item(const Tensor& tensor) {
  if (tensor.numel() != 1) throw ValueError(".item() needs a tensor with one element, not " + describe(tensor));
  return *values_of<Number>(tensor).begin();
}
template Int item(const Tensor&);
template Float item(const Tensor&);

Tensor device_copy(const Call& call, const Tensor& tensor) {
  // From pinned memory the copy joins the stream. That memory must not be the caller's, who may write to it at once.
  const Tensor pinned = tensor.clone(c10::MemoryFormat::Contiguous).pin_memory();
  return pinned.to(call.call_device(), tensor.scalar_type(), /*non_blocking=*/true);
}

c10::impl::GenericDict on_one_device(c10::impl::GenericDict values, c10::Device device) {
  if (!device.is_privateuseone() || ops_with_host_arguments().empty()) return values;
  for (const auto& entry : values) entry.setValue(moved_from_host(entry.value(), device));
  return values;
}

void move_to_one_device(const c10::FunctionSchema& callee, Stack& arguments) {
  if (ops_with_host_arguments().empty()) return;
  std::optional<c10::Device> npu;
  for (const Value& argument : arguments) {
    for_each_tensor(argument, [&](const Tensor& tensor) {
      if (tensor.defined() && tensor.device().is_privateuseone()) npu = tensor.device();
    });
  }
  if (!npu) return;
  const uint64_t host = host_arguments(callee);
  for (size_t index = 0; index < arguments.size(); ++index) {
    if (!(host & uint64_t{1} << index)) arguments[index] = moved_from_host(arguments[index], *npu);
  }
}

}  // namespace opgen
