#include "opgen/to_python.h"

#include <ATen/SavedTensorHooks.h>
#include <c10/util/ScopeExit.h>

extern "C" {
// The loader sets this.
[[gnu::visibility("default")]] const char* opgen_private_namespace = "";
}

namespace opgen {

c10::OperatorHandle private_op(const char* name) {
  TORCH_CHECK(*opgen_private_namespace,
              "this call needs a golden or a launcher, which only Python can run: import the op's package first");
  return c10::Dispatcher::singleton().findSchemaOrThrow(c10::str(opgen_private_namespace, "::", name).c_str(), "");
}

void call_python(const char* name, Stack& stack) {
  using Hooks = at::SavedTensorDefaultHooks;
  const c10::OperatorHandle op = private_op(name);
  if (Hooks::get_tls_state().stack.empty()) return op.callBoxedForDispatchKey(c10::DispatchKey::CPU, stack);

  // A golden's own graph lives for one call, and torch.func refuses to run under hooks.
  const auto restore = c10::make_scope_exit([hooks = Hooks::get_tls_state()] { Hooks::set_tls_state(hooks); });
  Hooks::set_tls_state({});
  op.callBoxedForDispatchKey(c10::DispatchKey::CPU, stack);
}

}  // namespace opgen
