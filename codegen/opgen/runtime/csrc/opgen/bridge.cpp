#include "opgen/bridge.h"

#include "opgen/call.h"

extern "C" {
// The loader sets this.
[[gnu::visibility("default")]] const char* opgen_kernel_problems = "";
}

namespace opgen {

void refuse_missing_kernel(const Call& call, const char* function) {
  call.refuse(c10::str("its kernel `", function, "` could not be loaded: ", opgen_kernel_problems));
}

}  // namespace opgen
