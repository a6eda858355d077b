#include "opgen/poison.h"

#include <ATen/ops/from_blob.h>
#include <c10/core/CPUAllocator.h>

#include <cstring>

extern "C" {
// Set from Python. Negative means no poison.
C10_EXPORT int opgen_poison_byte = -1;
}

namespace opgen {
namespace {

constexpr size_t kMargin = 4096;

}  // namespace

std::optional<uint8_t> poison_byte() {
  return opgen_poison_byte < 0 ? std::nullopt : std::optional<uint8_t>(opgen_poison_byte);
}

Tensor poisoned(const TensorInfo& info, uint8_t byte) {
  const c10::DimVector shape = concrete(info.shape);
  const size_t size = c10::multiply_integers(shape) * c10::elementSize(info.dtype) + 2 * kMargin;
  const auto block = std::make_shared<c10::DataPtr>(c10::GetCPUAllocator()->allocate(size));
  auto* bytes = static_cast<uint8_t*>(std::memset(block->get(), byte, size));
  return at::from_blob(bytes + kMargin, shape, [block](void*) {}, info.dtype);
}

const char* stray_write(const Tensor& tensor, uint8_t byte) {
  const auto* start = static_cast<const uint8_t*>(tensor.storage().data());
  const auto is_intact = [byte](const uint8_t* margin) {
    return std::count(margin, margin + kMargin, byte) == kMargin;
  };
  if (!is_intact(start - kMargin)) return "before the start";
  return is_intact(start + tensor.storage().nbytes()) ? nullptr : "past the end";
}

}  // namespace opgen
