#include "opgen/steps.h"

#include <ATen/core/LegacyTypeDispatch.h>
#include <c10/util/strides.h>

#include "opgen/npu_backend.h"

namespace opgen {
namespace {

void check_like(const char* name, const Tensor& target, const Tensor& result) {
  if (!result.defined() || result.sizes() != target.sizes() || result.dtype() != target.dtype()) {
    throw ValueError(c10::str(name, " is ", describe(target), ", but the step gives it ", describe(box(result))));
  }
  if (result.device() != target.device()) {
    throw ValueError(c10::str(name, " is on ", target.device(), ", but the step gives it a tensor on ", result.device()));
  }
}

void check_count(const char* name, size_t wanted, size_t given) {
  if (given != wanted) throw ValueError(c10::str(name, " has ", wanted, " tensors, but the step gives it ", given));
}

void write_into(const Tensor& target, const Tensor& result) {
  if (result.is_same(target)) return;
  const Format format = backend::format(target);
  // Ascend950 copies only between tensors of one format.
  const bool is_ready = backend::format(result) == format && !result.is_alias_of(target);
  target.copy_(is_ready ? result : copy_in_format(result, format));
}

// The result takes the place of a tensor that only this call knows.
void replace(const char* name, Tensor& target, Tensor result) {
  check_like(name, target, result);
  if (target.use_count() == 1 && target.storage().use_count() == 1 && backend::format(target) == Format::ND) {
    target = as_new_tensor(std::move(result));
  } else {
    write_into(target, result);
  }
}

}  // namespace

Tensor as_new_tensor(Tensor result) {
  const bool is_lazy = result.is_conj() || result.is_neg();
  if (result.is_contiguous() && result.storage_offset() == 0 && backend::format(result) == Format::ND && !is_lazy) {
    const at::AutoDispatchBelowADInplaceOrView untracked;
    result = result.as_strided(result.sizes(), c10::contiguous_strides(result.sizes()));
    if (result.storage().use_count() == 1) return result;
  }
  return copy_in_format(result, Format::ND);
}

void assign(Output& output, Tensor result) {
  if (output.defined()) replace(output.name(), output, std::move(result));
}

void assign(OutputList& output, Tensors results) {
  if (output.empty()) return;
  check_count(output.name(), output.size(), results.size());
  Tensor* result = results.begin();
  for (Tensor& member : output) replace(output.name(), member, std::move(*result++));
}

void assign(const char* name, const Tensor& argument, Tensor result) {
  if (!argument.defined()) return;
  check_like(name, argument, result);
  write_into(argument, result);
}

void assign(const char* name, const std::optional<Tensors>& argument, Tensors results) {
  if (!argument) return;
  check_count(name, argument->size(), results.size());
  Tensor* result = results.begin();
  for (const Tensor& member : *argument) assign(name, member, std::move(*result++));
}

Tuple unpack(Tuple results, size_t count) {
  if (results.size() != count) throw ValueError(c10::str("there are ", results.size(), " results for ", count, " names"));
  return results;
}

void Launcher::aten(const char* text, c10::function_ref<void()> statement) {
  try {
    statement();
  } catch (const ValueError& error) {
    throw ValueError(c10::str(error.what(), ", in `", text, "`"));
  } catch (c10::Error& error) {
    // The error keeps its type, since a caller may be waiting for an OutOfMemoryError.
    TORCH_RETHROW(error, call_.op_name(), ": in `", text, "`");
  }
}

}  // namespace opgen
