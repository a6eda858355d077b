#include "opgen/needs_grad.h"

#include <c10/core/AutogradState.h>

#include "opgen/npu_backend.h"

namespace opgen {
namespace {

thread_local const RecordedCall* innermost = nullptr;

// torch.compile runs a training graph there, on tensors that have lost their `requires_grad`. Nothing else but
// inference mode turns forward-mode AD off.
bool is_in_autograd_function() {
  const c10::AutogradState& state = c10::AutogradState::get_tls_state();
  return !state.get_fw_grad_mode() && !state.get_inference_mode();
}

}  // namespace

RecordedCall::RecordedCall(const c10::FunctionSchema& schema, uint64_t needed)
    : schema_(schema), needed_(needed), outer_(std::exchange(innermost, this)) {}

RecordedCall::~RecordedCall() { innermost = outer_; }

bool RecordedCall::may_need(const c10::FunctionSchema& schema, size_t argument) {
  for (const RecordedCall* call = innermost; call; call = call->outer_) {
    if (&call->schema_ != &schema || call->needed_ & uint64_t{1} << argument) return true;
  }
  return false;
}

Bool Launcher::needs_grad(const char* name) const {
  const size_t index = *call_.schema_.argumentIndexWithName(name);
  bool is_given = false, requires_grad = false;
  for_each_tensor(call_.arguments_[index], [&](const Tensor& tensor) {
    is_given |= can_have_gradient(tensor);
    requires_grad |= tensor.defined() && tensor.requires_grad();
  });
  return is_given && (requires_grad || RecordedCall::may_need(call_.schema_, index) || is_in_autograd_function() ||
                      is_in_backward_pass());
}

}  // namespace opgen
