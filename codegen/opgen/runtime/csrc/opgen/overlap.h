// Arguments that share memory with one that the op writes to.
#pragma once

#include "opgen/boxing.h"

namespace opgen {

// Afterwards a kernel may write to the mutable arguments in any order. An input that overlaps one of them is replaced
// by a copy. A call that writes to one place twice is refused.
void separate_arguments(const char* op_name, const c10::FunctionSchema& schema, Stack& stack);

}  // namespace opgen
