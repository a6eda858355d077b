// The launches that run Python: a user's launcher, through `launchers.py`, and the golden.
#include <ATen/EmptyTensor.h>
#include <c10/core/GradMode.h>

#include "opgen/npu_backend.h"
#include "opgen/to_python.h"

namespace opgen {
namespace {

bool is_plain(const Tensor& tensor) { return backend::format(tensor) == Format::ND; }

// What an output must look like, as meta tensors.
Value meta_tensors_of(const Returned& returned) {
  Tensors metas;
  for (const Tensor& tensor : returned.tensors) {
    metas.append(Tensor(at::detail::empty_meta(tensor.sizes(), tensor.scalar_type())));
  }
  return as_value(returned.output, metas);
}

}  // namespace

Returned::Returned(Output& output) : output(output), tensors(static_cast<Tensor*>(&output), output.defined() ? 1 : 0) {}

Returned::Returned(OutputList& output) : output(output), tensors(output.begin(), output.size()) {}

void Launcher::in_python(const char* module, const char* function, std::initializer_list<PythonArgument> arguments,
                         std::initializer_list<PythonKeyword> keywords, std::initializer_list<Returned> returns) {
  require_whole_storages();
  // A launcher is a kernel, so the caller's modes are not its own.
  const c10::AutoGradMode no_grad(false);

  std::vector<Value> by_position;
  for (const PythonArgument& argument : arguments) by_position.push_back(argument.value);
  c10::impl::GenericDict by_name = new_dict();
  for (const PythonKeyword& keyword : keywords) by_name.insert(keyword.name, keyword.argument.value);
  c10::impl::GenericDict wanted = new_dict();
  for (const Returned& returned : returns) {
    wanted.insert(returned.output.name(), meta_tensors_of(returned));
    // The result takes the place of a tensor that only this call knows. The launcher may as well have its memory.
    for (Tensor& tensor : returned.tensors) {
      if (tensor.use_count() == 1 && is_plain(tensor)) tensor.reset();
    }
  }
  Stack stack{call_.op_name(), module, function, box_list(std::move(by_position)), by_name, wanted, call_.call_device()};
  call_python("_launch", stack);

  std::vector<Tensor> results = torch::jit::pop(stack).toTensorVector();
  // Every result is set apart first, since one may be an input that is also an `out` argument.
  for (Tensor& result : results) result = as_new_tensor(std::move(result));
  auto result = results.begin();
  for (const Returned& returned : returns) {
    for (Tensor& tensor : returned.tensors) {
      if (tensor.defined()) {
        tensor.copy_(*result);
      } else {
        tensor = *result;
      }
      ++result;
    }
  }
}

void Launcher::golden() {
  // The golden takes its lists from the arguments, which do not yet have the copies that `writes` made.
  for (size_t index = 0; index < call_.schema_.arguments().size(); ++index) {
    Value& argument = call_.arguments_[index];
    if (!is_mutable(call_.schema_.arguments()[index]) || !argument.isList()) continue;
    Tensors members = unbox<Tensors>(argument);
    for (Tensor& member : members) {
      for (const auto& [copy, target] : call_.copies_) {
        if (target.defined() && member.is_same(target)) member = copy;
      }
    }
    argument = box(members);
  }
  call_.Call::cpu();
}

}  // namespace opgen
