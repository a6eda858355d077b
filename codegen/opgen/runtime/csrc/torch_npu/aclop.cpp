// Launching an aclop, through torch_npu's OpCommand.
#include <op_plugin/utils/op_api_common_base.h>

#include "opgen/npu_backend.h"

namespace opgen::backend {
namespace {

namespace native = at_npu::native;

void add_input(native::OpCommand& command, const std::string& name, const Tensor& input) {
  constexpr auto kOnHost = native::CompileType::MEMORY_HOST_COMPILE_DEPENDENT;
  if (!input.defined()) {
    command.Input();
  } else if (!input.is_cpu()) {
    command.Input(input, name);
  } else if (input.dim() == 0 && name.empty()) {
    command.Input(input.item(), input.scalar_type());
  } else if (input.is_floating_point()) {
    const Tensor wide = input.to(at::kDouble).contiguous();
    command.Input<double>({wide.const_data_ptr<double>(), static_cast<size_t>(wide.numel())}, input.sizes(),
                          input.scalar_type(), kOnHost, "", name);
  } else {
    const Tensor wide = input.to(at::kLong).contiguous();
    command.Input<int64_t>({wide.const_data_ptr<int64_t>(), static_cast<size_t>(wide.numel())}, input.sizes(),
                           input.scalar_type(), kOnHost, "", name);
  }
}

void add_attribute(native::OpCommand& command, const std::string& name, const Passed& passed) {
  const auto add = [&]<class T>(T value) {
    if constexpr (std::same_as<T, bool> || std::same_as<T, Dtype> || std::same_as<T, int64_t>) {
      command.Attr(name, value);
    } else if constexpr (std::floating_point<T>) {
      command.Attr(name, static_cast<float>(value));
    } else if constexpr (std::same_as<T, Str>) {
      command.Attr(name, std::string(value));
    } else if constexpr (std::same_as<T, const Ints*>) {
      command.Attr<c10::IntArrayRef>(name, concrete(*value));
    } else if constexpr (std::same_as<T, const List<Float>*>) {
      const std::vector<double> items = plain(*value);
      command.Attr<c10::ArrayRef<float>>(name, std::vector<float>(items.begin(), items.end()));
    } else if constexpr (std::same_as<T, const List<Bool>*>) {
      const std::vector<bool> items = plain(*value);
      command.Attr<c10::ArrayRef<uint8_t>>(name, std::vector<uint8_t>(items.begin(), items.end()));
    }
  };
  std::visit(add, passed.value);
}

}  // namespace

void run_aclop(const char* name, c10::ArrayRef<NamedTensor> inputs, Tensors& outputs,
               c10::ArrayRef<Attribute> attributes) {
  native::OpCommand command;
  command.Name(name);
  for (const NamedTensor& input : inputs) add_input(command, input.name, input.tensor);
  for (Tensor& output : outputs) command.Output(output);
  for (const auto& [attribute, passed] : attributes) add_attribute(command, attribute, passed);
  command.Run();
}

}  // namespace opgen::backend
