// The kernels: what happens around an op's checks on each device.
#include "opgen/call.h"

#include <ATen/EmptyTensor.h>

#include "opgen/host.h"
#include "opgen/poison.h"

namespace opgen {

bool is_number(const c10::Argument& result) {
  const c10::TypeKind kind = result.type()->kind();
  return kind == c10::TypeKind::IntType || kind == c10::TypeKind::FloatType || kind == c10::TypeKind::BoolType;
}

Call::Call(const char* op_name, const c10::OperatorHandle& handle, Stack& stack)
    : op_name_(op_name),
      schema_(handle.schema()),
      stack_(stack),
      arguments_(stack.data() + stack.size() - schema_.arguments().size()) {}

Call::~Call() = default;

void Call::run_on_cpu() {
  run([this] {
    take_seed();
    const std::optional<uint8_t> poison = poison_byte();
    for (NewTensors* output : outputs_) {
      output->allocate([&](const TensorInfo& info) -> Tensor {
        return poison ? poisoned(info, *poison)
                      : Tensor(at::detail::empty_cpu(concrete(info.shape), info.dtype));
      });
    }
    cpu();
    if (!poison) return;
    write_back();
    for (const NewTensors* output : outputs_) {
      for (const Tensor& tensor : output->given_ ? c10::ArrayRef<Tensor>() : output->tensors()) {
        if (const char* where = stray_write(tensor, *poison)) {
          refuse(c10::str("the kernel wrote ", where, " of the output ", output->name()));
        }
      }
    }
  });
}

void Call::run_on_npu() {
  run([this] {
    take_seed();
    npu();
  });
}

void Call::run_on_any_device() {
  for (const Value& value : c10::ArrayRef(arguments_, schema_.arguments().size())) {
    if (value.isDevice()) device_ = value.toDevice();
  }
  find_device();
  if (device_.is_meta()) return run_on_meta();
  if (device_.is_privateuseone()) return run_on_npu();
  if (!device_.is_cpu()) refuse(c10::str("there is no kernel for ", device_));
  run_on_cpu();
}

void Call::npu() { refuse("its spec has no `npu` launch, so it runs on the CPU only"); }

void Call::run(c10::function_ref<void()> kernel) {
  // The inputs have their dtypes by now, and autocast must not change those of the ATen calls inside a kernel.
  const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
  find_device();
  explaining_errors([&] {
    check();
    rule(nullptr);
    check_given_outputs();
    kernel();
  });
  write_back();
  push_results();
}

void Call::find_device() {
  const std::vector<c10::Argument>& arguments = schema_.arguments();
  const uint64_t host = host_arguments(schema_);
  const c10::Argument* first = nullptr;
  const c10::Argument* meta_on_host = nullptr;
  for (size_t index = 0; index < arguments.size(); ++index) {
    const c10::Argument& argument = arguments[index];
    for_each_tensor(arguments_[index], [&](const Tensor& tensor) {
      if (!tensor.defined()) {
        if (argument.type()->kind() == c10::TypeKind::TensorType) refuse(argument.name() + " is required, but is None");
        return;
      }
      if (host & uint64_t{1} << index) {
        if (tensor.is_meta()) meta_on_host = &argument;
        if (tensor.is_cpu() || tensor.is_meta()) return;
        refuse(c10::str(argument.name(), " stays on the host, so it must be on the CPU, not on ", tensor.device()));
      } else if (!first) {
        first = &argument;
        device_ = tensor.device();
      } else if (tensor.device() != device_) {
        refuse(c10::str("all tensors must be on one device, but ", first->name(), " is on ", device_, " and ",
                        argument.name(), " is on ", tensor.device()));
      }
    });
  }
  if (meta_on_host && !device_.is_meta()) {
    refuse(c10::str(meta_on_host->name(), " is on meta, but the call is on ", device_));
  }
}

const Tensor& Call::tensor_argument(size_t index) const {
  static const Tensor absent;
  return arguments_[index].isNone() ? absent : arguments_[index].toTensor();
}

void Call::push_results() {
  const std::vector<c10::Argument>& returns = schema_.returns();
  c10::SmallVector<Value, 8> results(returns.size());
  for (NewTensors* output : outputs_) {
    if (!output->result_) continue;
    Value& result = results[*output->result_];
    const c10::TypeKind kind = returns[*output->result_].type()->kind();
    if (kind == c10::TypeKind::ListType) {
      c10::List<Tensor> members = result.isNone() ? c10::List<Tensor>() : result.toTensorList();
      for (const Tensor& tensor : output->tensors()) members.push_back(tensor);
      if (!output->is_list() && output->tensors().empty()) members.push_back(Tensor());
      result = std::move(members);
    } else if (kind == c10::TypeKind::TensorType || !output->tensors().empty()) {
      result = static_cast<Tensor&&>(static_cast<Output&>(*output));
    }
  }
  size_t place = 0;
  for (Value& number : numbers()) {
    while (!is_number(returns[place])) ++place;
    results[place++] = std::move(number);
  }
  torch::jit::drop(stack_, schema_.arguments().size());
  for (Value& result : results) stack_.push_back(std::move(result));
}

}  // namespace opgen
