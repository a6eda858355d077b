// What the autograd kernel tells a launch that asks `needs_grad`.
#pragma once

#include <ATen/core/function_schema.h>

namespace opgen {

// While it lives, autograd records a call on this thread. The kernel may get other tensors than autograd saw, as
// under torch.func, so their own `requires_grad` does not tell.
class RecordedCall {
 public:
  // `needed` has a bit for each argument that needs a gradient.
  RecordedCall(const c10::FunctionSchema& schema, uint64_t needed);
  RecordedCall(const RecordedCall&) = delete;
  ~RecordedCall();

  // Whether a gradient may be wanted for this argument. It may for any argument of an op that a recorded one calls.
  static bool may_need(const c10::FunctionSchema& schema, size_t argument);

 private:
  const c10::FunctionSchema& schema_;
  const uint64_t needed_;
  const RecordedCall* const outer_;
};

}  // namespace opgen
