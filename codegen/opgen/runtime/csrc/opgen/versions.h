// All that differs between the supported versions of torch and torch_npu. torch_npu's patch releases differ more than
// its minor ones, so this asks what is declared, and not for a version's number.
#pragma once

#include <c10/core/SymBool.h>
#include <c10/core/SymInt.h>

#include <memory>

// torch 2.7 cannot ask whether a condition is known without data.
#ifndef TORCH_GUARD_OR_FALSE
#define TORCH_GUARD_OR_FALSE(condition) ::opgen::versions::guard_or(condition, false)
#define TORCH_GUARD_OR_TRUE(condition) ::opgen::versions::guard_or(condition, true)
#endif

namespace opgen::versions {

inline bool guard_or(const c10::SymBool& condition, bool otherwise) {
  return condition.has_hint() ? condition.guard_bool(__FILE__, __LINE__) : otherwise;
}

template <class SymBool>
c10::SymInt to_sym_int(const SymBool& value) {
  if constexpr (requires { value.toSymInt(); }) {
    return value.toSymInt();
  } else {
    if (const auto known = value.maybe_as_bool()) return *known ? 1 : 0;
    const c10::SymNode node = value.toSymNodeImpl();
    return c10::SymInt(node->sym_ite(node->wrap_int(1), node->wrap_int(0)));
  }
}

// An autograd node, for the kind of pointer that this torch keeps its nodes in.
template <class Pointer, class Node, class... Arguments>
auto make_node(Arguments... arguments) {
  if constexpr (std::is_same_v<Pointer, std::shared_ptr<typename Pointer::element_type>>) {
    // `deleteNode` frees a long graph without recursion.
    return std::shared_ptr<Node>(new Node(std::move(arguments)...), [](Node* node) { deleteNode(node); });
  } else {
    return c10::make_intrusive<Node>(std::move(arguments)...);
  }
}

}  // namespace opgen::versions

// Only the NPU part is compiled with this macro.
#ifdef CURRENT_VERSION

#include <c10/util/strides.h>
#include <op_plugin/utils/op_api_common_base.h>
#include <torch_npu/csrc/aten/common/TensorFactories.h>
#include <torch_npu/csrc/core/npu/NPUFormat.h>

// Overloads that nothing can call, so that these names exist in every release.
namespace at_npu::native {
void ApplyDeterministicLevel(std::monostate);
void empty_strided_npu(std::monostate);
}  // namespace at_npu::native

namespace opgen::versions {

template <class Level>
concept HasLevels = requires(Level level) { at_npu::native::ApplyDeterministicLevel(level, true, true); };

// The caller's choice of deterministic algorithms, which the queue's thread may have to apply. A template, so that
// only the branches for this release have to compile and link.
template <class Level = uint32_t, class Settings = CacheParams>
class Determinism {
 public:
  Determinism() {
    if constexpr (HasLevels<Level>) level_ = c10_npu::GetDeterministicLevel();
  }

  void apply() const {
    if constexpr (HasLevels<Level>) {
      at_npu::native::ApplyDeterministicLevel(level_, is_on_, true);
    } else {
      SetExecConfigV2(settings_);
    }
  }

  const Settings& settings() const { return settings_; }
  // For the key of CANN's cache.
  Level key() const { return is_on_ ? level_ + 1 : 0; }

 private:
  const Settings settings_ = GetCacheParams();
  const bool is_on_ = at::globalContext().deterministicAlgorithms();
  Level level_ = 0;
};

// Runs a prepared kernel from the queue's thread, in a workspace that torch_npu allocates.
template <class Executor>
int run_with_new_workspace(const void* run, aclrtStream stream, uint64_t workspace_size, Executor* executor) {
  if constexpr (requires { ExecuteApiFuncV2(run, stream, workspace_size, executor); }) {
    return ExecuteApiFuncV2(run, stream, workspace_size, executor);
  } else {
    return ExecuteApiFunc(run, stream, workspace_size, executor);
  }
}

template <class Shape>
at::Tensor empty_plain(Shape shape, at::ScalarType dtype) {
  if constexpr (requires { at_npu::native::empty_strided_npu(shape, shape, dtype); }) {
    // Inductor's way to allocate, which is the quickest.
    return at_npu::native::empty_strided_npu(shape, c10::contiguous_strides(shape), dtype);
  } else {
    return at::empty(shape, at::device(c10::kPrivateUse1).dtype(dtype));
  }
}

}  // namespace opgen::versions

#endif
