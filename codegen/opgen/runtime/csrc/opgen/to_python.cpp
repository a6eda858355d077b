#include "opgen/to_python.h"

#include <ATen/SavedTensorHooks.h>
#include <c10/util/ScopeExit.h>

namespace opgen {

c10::OperatorHandle private_op(const c10::FunctionSchema& caller, const char* name) {
  const std::string package = caller.name().substr(0, caller.name().find(':'));
  return c10::Dispatcher::singleton().findSchemaOrThrow((package + "::" + name).c_str(), "");
}

void call_python(const c10::FunctionSchema& caller, const char* name, Stack& stack) {
  using Hooks = at::SavedTensorDefaultHooks;
  const c10::OperatorHandle op = private_op(caller, name);
  if (Hooks::get_tls_state().stack.empty()) return op.callBoxedForDispatchKey(c10::DispatchKey::CPU, stack);

  // A golden's own graph lives for one call, and torch.func refuses to run under hooks.
  const auto restore = c10::make_scope_exit([hooks = Hooks::get_tls_state()] { Hooks::set_tls_state(hooks); });
  Hooks::set_tls_state({});
  op.callBoxedForDispatchKey(c10::DispatchKey::CPU, stack);
}

}  // namespace opgen
