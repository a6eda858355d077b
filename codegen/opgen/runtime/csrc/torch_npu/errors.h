// What a failed call of CANN becomes. torch_npu's `NPU_CHECK_ERROR` needs functions that it does not export.
#pragma once

#include <op_plugin/utils/op_api_common_base.h>

#include "opgen/npu_backend.h"

namespace opgen::backend {

enum class Phase { kPrepare, kRun };

// A forced stop, or a fault of the memory or of a link. The code may be the status or the thread's last error.
inline int device_fault(int status) {
  static const auto peek = reinterpret_cast<int (*)(int)>(GetOpApiFuncAddr("aclrtPeekAtLastError"));
  const int last = peek ? peek(ACL_RT_THREAD_LEVEL) : 0;
  switch (const int code = last ? last : status) {
    case ACL_ERROR_RT_DEVICE_TASK_ABORT:
    case ACL_ERROR_RT_DEVICE_MEM_ERROR:
    case ACL_ERROR_RT_HBM_MULTI_BIT_ECC_ERROR:
    case ACL_ERROR_RT_SUSPECT_DEVICE_MEM_ERROR:
    case ACL_ERROR_RT_LINK_ERROR:
    case ACL_ERROR_RT_SUSPECT_REMOTE_ERROR:
    case ACL_ERROR_RT_COMM_OP_RETRY_FAIL:
      return code;
    default:
      return 0;
  }
}

// Returns 0, or the code of a fault of the device, which torch_npu must get. Throws for any other failure.
inline int checked(const AclnnKernel& kernel, Phase phase, int status) {
  if (status == 0) return 0;
  if (const int fault = device_fault(status)) return fault;
  const char* recent = c10_npu::c10_npu_get_error_message();
  const std::string why = recent ? recent : "";
  const std::string message = c10::str("with status ", status, ": ", why);
  // CANN has no status of its own for this in every version, so torch_npu goes by these words too.
  const bool says_so = why.find("EL0004") != std::string::npos || why.find("Failed to allocate") != std::string::npos;
  if (says_so || status == ACL_ERROR_RT_MEMORY_ALLOCATION) {
    C10_THROW_ERROR(OutOfMemoryError, c10::str(kernel.name, " ran out of memory, ", message));
  }
  constexpr int kNullArgument = 161001, kInvalidArgument = 161002;
  const bool is_refusal = phase == Phase::kPrepare && (status == kNullArgument || status == kInvalidArgument);
  throw ValueError(c10::str(kernel.name, is_refusal ? " refused its arguments, " : " failed, ", message));
}

// torch_npu notes the fault for its recovery, and throws an error with a tag such as "FORCE STOP" or "UCE ERROR".
[[noreturn]] inline void throw_device_fault(const AclnnKernel& kernel, int code) {
  // A command that must wait for an output's shape runs on this thread, and so leaves the task queue alone.
  c10::SmallVector<int64_t, at_npu::native::N> first_output{0};
  at_npu::native::OpCommand command;
  command.Name(kernel.name).SetCustomHandler([code] { return code; }).Sync(first_output).Run();
  throw ValueError(c10::str(kernel.name, " failed, with status ", code));
}

}  // namespace opgen::backend
