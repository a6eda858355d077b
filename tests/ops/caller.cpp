// Calls an op through the dispatcher: as a library inside Python, or as a program `caller OP LIBRARY...`.
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/arange.h>
#include <dlfcn.h>

#include <cstdio>

// The first element of the op's first result, for the input [[1, 2, 3]].
extern "C" float call_op(const char* name) {
  const c10::OperatorHandle op = c10::Dispatcher::singleton().findSchemaOrThrow(name, "");
  torch::jit::Stack stack{at::arange(1, 4, at::kFloat).unsqueeze(0)};
  for (const c10::Argument& argument : c10::ArrayRef(op.schema().arguments()).slice(1)) {
    stack.push_back(*argument.default_value());
  }
  op.callBoxed(stack);
  return *stack[0].toTensor().const_data_ptr<float>();
}

int main(int count, char** words) {
  try {
    for (int index = 2; index < count; ++index) TORCH_CHECK(dlopen(words[index], RTLD_NOW | RTLD_GLOBAL), dlerror());
    std::printf("%g\n", call_op(words[1]));
  } catch (const c10::Error& error) {
    std::puts(error.what_without_backtrace());
  }
}
