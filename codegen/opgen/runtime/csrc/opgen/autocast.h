// What happens to an op's inputs under torch.autocast.
#pragma once

#include <torch/library.h>

#include "opgen/formula.h"

namespace opgen {

// kWhereMixed casts to the autocast dtype, as kLower does, but only tensors that must share a dtype and do not.
enum class Autocast { kWhereMixed, kLower, kFloat32 };

// Arguments that must have one dtype, and the dtypes that it may be.
struct SharedDtype {
  NameList arguments;
  std::initializer_list<Dtype> allowed;
};

using DtypeRow = std::initializer_list<SharedDtype>;

// A call is cast only if it then fits one of the rows.
void define_autocast(torch::Library& library, const char* name, Autocast rule, std::initializer_list<DtypeRow> rows);

}  // namespace opgen
