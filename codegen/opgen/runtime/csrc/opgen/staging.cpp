// The tensors that a hand-written kernel is given, and the checks of what it leaves in their place.
#include <c10/util/strides.h>

#include "opgen/call.h"

namespace opgen {
namespace {

// As aligned as new tensors are on the CPU, and as Ascend's cores need global memory to be.
bool is_aligned(const Tensor& tensor) {
  const uintptr_t alignment = tensor.is_cpu() ? 64 : 32;
  return reinterpret_cast<uintptr_t>(tensor.const_data_ptr()) % alignment == 0;
}

}  // namespace

const Tensor& Call::dense(const Tensor& tensor) {
  if (!tensor.defined() || (tensor.is_contiguous() && is_aligned(tensor))) return tensor;
  return copies_.emplace_front(tensor.clone(c10::MemoryFormat::Contiguous), Tensor()).first;
}

Tensor& Call::writable(const Tensor& tensor) {
  const Tensor& staged = dense(tensor);
  auto& [copy, target] = copies_.emplace_front(staged, tensor);
  if (tensor.defined() && copy.is_same(target)) {
    lent_.push_back(
        {&target, tensor.storage(), tensor.storage_offset(), c10::DimVector(tensor.sizes()), tensor.scalar_type()});
  }
  return copy;
}

std::vector<Tensor>& Call::dense(const Tensors& tensors) {
  StagedList& list = lists_.emplace_front();
  for (const Tensor& tensor : tensors) list.members.push_back(dense(tensor));
  return list.members;
}

std::vector<Tensor>& Call::writable(const Tensors& tensors) {
  StagedList& list = lists_.emplace_front();
  for (const Tensor& tensor : tensors) {
    list.places.push_back(&writable(tensor));
    list.members.push_back(*list.places.back());
  }
  return list.members;
}

void Call::write_back() {
  for (const Lent& lent : lent_) take_back(lent);
  lent_.clear();
  for (StagedList& list : lists_) {
    if (list.places.empty()) continue;
    if (list.members.size() != list.places.size()) {
      refuse(c10::str("the kernel left ", list.members.size(), " tensors in a list of ", list.places.size()));
    }
    for (size_t index = 0; index < list.places.size(); ++index) *list.places[index] = std::move(list.members[index]);
  }
  lists_.clear();
  // The kernel may also have put another tensor in place of the one that it was given.
  for (const auto& [copy, target] : copies_) {
    if (!target.defined() || copy.is_same(target)) continue;
    if (!copy.defined() || copy.sizes() != target.sizes() || copy.dtype() != target.dtype()) {
      refuse(c10::str("the kernel gave ", describe(copy), " in place of ", describe(target)));
    }
    if ((copy.device() != target.device() && !copy.is_cpu()) || copy.layout() != c10::kStrided) {
      refuse(c10::str("the kernel gave a ", copy.toString(), " in place of a ", target.toString()));
    }
    target.copy_(copy.is_alias_of(target) ? copy.clone() : copy);
  }
  copies_.clear();
}

void Call::take_back(const Lent& lent) const {
  const Tensor& tensor = *lent.tensor;
  const bool looks_the_same = tensor.scalar_type() == lent.dtype && tensor.sizes().equals(lent.sizes) &&
                              tensor.is_contiguous() && tensor.device() == lent.storage.device();
  if (looks_the_same && tensor.storage().is_alias_of(lent.storage) && tensor.storage_offset() == lent.offset) return;

  // The tensor may be the caller's, so it gets its memory and its shape back in any case.
  const Tensor left = tensor.variable_data();
  if (tensor.scalar_type() == lent.dtype && tensor.device() == lent.storage.device()) {
    tensor.set_(lent.storage, lent.offset, lent.sizes, c10::contiguous_strides(lent.sizes));
  }
  if (!looks_the_same) {
    refuse(c10::str("the kernel turned a contiguous ", dtype_name(lent.dtype), c10::IntArrayRef(lent.sizes), " into ",
                    describe(left), " with the strides ", left.strides(), " on ", left.device()));
  }
  tensor.copy_(left.clone());
}

}  // namespace opgen
