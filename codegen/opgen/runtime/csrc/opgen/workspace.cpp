// A workspace that the caller passes, and one that an op returns.
#include <ATen/MemoryOverlap.h>

#include "opgen/npu_backend.h"

namespace opgen {

void Launcher::use_workspace(const char* name, const Tensor& workspace) {
  if (!workspace.defined()) return;
  constexpr uintptr_t kAlignment = 32;
  const bool is_aligned = reinterpret_cast<uintptr_t>(workspace.const_data_ptr()) % kAlignment == 0;
  if (!workspace.is_contiguous() || format(workspace) != Format::ND || !is_aligned) {
    call_.refuse(c10::str(name, " must be contiguous, in a plain format, and aligned to ", kAlignment, " bytes"));
  }
  const std::vector<c10::Argument>& parameters = call_.schema_.arguments();
  for (size_t index = 0; index < parameters.size(); ++index) {
    if (parameters[index].name() == name) continue;
    for_each_tensor(call_.arguments_[index], [&](const Tensor& tensor) {
      if (!tensor.defined() || !tensor.is_alias_of(workspace)) return;
      if (at::get_overlap_status(workspace, tensor) == at::MemOverlapStatus::No) return;
      call_.refuse(c10::str("a kernel overwrites ", name, ", so it must not share memory with ", parameters[index].name()));
    });
  }
  workspace_ = &workspace;
}

void Launcher::size_workspace(Output& workspace, AclnnKernel& kernel, Trampoline trampoline,
                              std::initializer_list<Passed> arguments) {
  if (!has(kernel)) refuse();
  require_whole_storages();
  // An element for each byte, as in torch_npu.
  const auto size = static_cast<int64_t>(backend::max_workspace_size(kernel, trampoline, arguments, relabelled_));
  if (size > workspace.numel()) workspace.add(backend::empty({size}, workspace.scalar_type(), Format::ND, true));
}

}  // namespace opgen
