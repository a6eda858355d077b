// The settings that a launch can read. Each has the default that torch_npu's own adapters give it.
#include <ATen/Context.h>

#include "opgen/npu_backend.h"

namespace opgen {
namespace {

bool is_first_generation(Str soc) { return soc == "Ascend910A" || soc == "Ascend310P"; }

int cube_math_type_for(bool allow_hf32, std::string_view precision_mode, Str soc) {
  constexpr int kKeepDtype = 0, kAllowLowerPrecision = 1, kUseFloat16 = 2, kUseHf32 = 3;
  const bool float16 = precision_mode == "allow_fp32_to_fp16" ||
                       (precision_mode != "must_keep_origin_dtype" && is_first_generation(soc));
  if (allow_hf32) return float16 ? kAllowLowerPrecision : kUseHf32;
  return float16 ? kUseFloat16 : kKeepDtype;
}

}  // namespace

bool Launcher::jit_compile() const {
  for (const std::string& mode : backend::options({"jitCompile", "jitCompileInit"})) {
    if (!mode.empty()) return mode != "disable";
  }
  return is_first_generation(soc());
}

bool Launcher::allow_internal_format() const { return backend::options({"ALLOW_INTERNAL_FORMAT"})[0] != "disable"; }

bool Launcher::matmul_allow_hf32() const { return backend::options({"ALLOW_MATMUL_HF32"})[0] == "enable"; }

bool Launcher::conv_allow_hf32() const { return backend::options({"ALLOW_CONV_HF32"})[0] != "disable"; }

bool Launcher::deterministic_algorithms() const { return at::globalContext().deterministicAlgorithms(); }

bool Launcher::cann_at_least(const char* release) const { return backend::cann_at_least(release); }

Int Launcher::cube_math_type() const {
  const auto values = backend::options({"CUBE_MATH_TYPE", "ALLOW_MATMUL_HF32", "ACL_PRECISION_MODE"});
  const std::string& chosen = values[0];
  if (chosen.size() == 1 && '0' <= chosen[0] && chosen[0] <= '4') return chosen[0] - '0';
  return cube_math_type_for(values[1] == "enable", values[2], soc());
}

Int Launcher::cube_math_type(const Bool& allow_hf32) const {
  return cube_math_type_for(static_cast<bool>(allow_hf32), backend::options({"ACL_PRECISION_MODE"})[0], soc());
}

}  // namespace opgen
