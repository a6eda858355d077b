// How an op reaches a hand-written kernel, which is in another library.
#pragma once

// Weak, so that the ops load where the kernel does not. Tagged, since two namespaces may have ops of one name.
#define OPGEN_BRIDGE(torch_namespace) [[gnu::weak, gnu::visibility("default"), gnu::abi_tag(#torch_namespace)]]

namespace opgen {

class Call;

[[noreturn]] void refuse_missing_kernel(const Call& call, const char* function);

template <class Bridge>
Bridge* loaded(const Call& call, Bridge* bridge, const char* function) {
  if (!bridge) refuse_missing_kernel(call, function);
  return bridge;
}

}  // namespace opgen
