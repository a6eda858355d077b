// For tests: CPU outputs that show an element that a kernel did not write, and a write outside them.
#pragma once

#include "opgen/names.h"

namespace opgen {

// What `poison.py` has asked for, if anything.
std::optional<uint8_t> poison_byte();

// A tensor whose bytes, and a margin on each side, are all `byte`.
Tensor poisoned(const TensorInfo& info, uint8_t byte);

// Where the margins of such a tensor have changed, or null.
const char* stray_write(const Tensor& tensor, uint8_t byte);

}  // namespace opgen
