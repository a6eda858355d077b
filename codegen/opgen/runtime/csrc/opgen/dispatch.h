// An op's kernels, as `impl` takes them. All are boxed, which keeps an op's file quick to compile.
#pragma once

#include <torch/library.h>

#include "opgen/call.h"

namespace opgen {

// `library.def` and `library.impl`. Those are inline, and would take a third of the time that an op's file compiles for.
void def(torch::Library& library, const char* schema, std::initializer_list<at::Tag> tags);
void impl(torch::Library& library, const char* name, c10::DispatchKey key, torch::CppFunction&& kernel);

// Makes an op's Call on these arguments, and hands it to `use`.
using WithCall = void (*)(const c10::OperatorHandle& handle, Stack& stack, c10::function_ref<void(Call&)> use);

template <class Op>
void with_call(const c10::OperatorHandle& handle, Stack& stack, c10::function_ref<void(Call&)> use) {
  Op call(Op::kName, handle, stack);
  use(call);
}

torch::CppFunction device_kernel(const char* op_name, WithCall with_call, void (Call::*run)());
torch::CppFunction autograd_kernel(WithCall with_call, std::optional<c10::OperatorHandle> original = {});

template <class Op>
torch::CppFunction meta_kernel() {
  return device_kernel(Op::kName, with_call<Op>, &Call::run_on_meta);
}

template <class Op>
torch::CppFunction cpu_kernel() {
  return device_kernel(Op::kName, with_call<Op>, &Call::run_on_cpu);
}

template <class Op>
torch::CppFunction npu_kernel() {
  return device_kernel(Op::kName, with_call<Op>, &Call::run_on_npu);
}

template <class Op>
torch::CppFunction any_device_kernel() {
  return device_kernel(Op::kName, with_call<Op>, &Call::run_on_any_device);
}

template <class Op>
torch::CppFunction autograd_kernel() {
  return autograd_kernel(with_call<Op>);
}

// A random op whose backward pass runs the golden has a private twin, which also records what it drew.
void define_recording_twin(torch::Library& library, const char* name, WithCall with_call);
c10::OperatorHandle recording_twin(const c10::OperatorHandle& op);

// Bumps the version counter of each mutable argument, so that autograd notices that a saved tensor has changed.
torch::CppFunction version_bumping_kernel();

// torch.compile cannot follow an op that returns its own argument, or a number that depends on data. This calls
// `inner`, which returns only new tensors in their place.
torch::CppFunction returning_arguments_kernel(const char* inner);

}  // namespace opgen
