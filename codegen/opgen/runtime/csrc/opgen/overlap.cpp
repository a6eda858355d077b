// ATen gives up on tensors with gaps, such as the slices of a fused QKV projection. Those are common, so this decides
// them too: two elements meet if a sum of strides equals their distance.
#include "opgen/overlap.h"

#include <numeric>

#include "opgen/call.h"

namespace opgen {
namespace {

// From 0 to `most` steps of `bytes`.
struct Steps {
  int64_t bytes;
  int64_t most;
};
using Walk = c10::SmallVector<Steps, 12>;

// A layout that takes more tries than this counts as overlapping.
constexpr int kMostTries = 100'000;

int64_t length_of(c10::ArrayRef<Steps> walk) {
  int64_t length = 0;
  for (const Steps& steps : walk) length += steps.bytes * steps.most;
  return length;
}

bool search(c10::ArrayRef<Steps> walk, int64_t distance, int& tries) {
  if (walk.empty()) return distance == 0;
  int64_t divisor = 0;
  for (const Steps& steps : walk) divisor = std::gcd(divisor, steps.bytes);
  if (distance < 0 || distance % divisor != 0) return false;
  const auto [bytes, most] = walk[0];
  const int64_t rest = length_of(walk.slice(1));
  for (int64_t taken = std::min(most, distance / bytes); taken >= 0 && distance - taken * bytes <= rest; --taken) {
    if (++tries > kMostTries || search(walk.slice(1), distance - taken * bytes, tries)) return true;
  }
  return false;
}

bool reaches(Walk walk, int64_t distance) {
  std::ranges::sort(walk, std::greater(), &Steps::bytes);
  Walk merged;
  for (const Steps& steps : walk) {
    if (steps.bytes == 0 || steps.most == 0) continue;
    if (!merged.empty() && merged.back().bytes == steps.bytes) {
      merged.back().most += steps.most;
    } else {
      merged.push_back(steps);
    }
  }
  int tries = 0;
  return search(merged, distance, tries);
}

Walk axes_of(const Tensor& tensor) {
  Walk walk;
  for (int64_t axis = 0; axis < tensor.dim(); ++axis) {
    if (tensor.size(axis) > 1) walk.push_back({tensor.stride(axis) * tensor.element_size(), tensor.size(axis) - 1});
  }
  return walk;
}

bool overlaps_itself(const Tensor& tensor) {
  if (tensor.is_non_overlapping_and_dense()) return false;
  const Walk axes = axes_of(tensor);
  // From one index to another is a step or more forwards along some axis, and any way along those after it.
  for (size_t first = 0; first < axes.size(); ++first) {
    Walk walk{{axes[first].bytes, axes[first].most - 1}};
    int64_t distance = -axes[first].bytes;
    for (const Steps& later : c10::ArrayRef<Steps>(axes).slice(first + 1)) {
      walk.push_back({later.bytes, 2 * later.most});
      distance += later.bytes * later.most;
    }
    if (reaches(walk, distance)) return true;
  }
  return false;
}

// The bytes from a tensor's first element to its last.
struct Extent {
  intptr_t first;
  intptr_t last;
  const Tensor* tensor;
  size_t argument;
  size_t member;
  bool is_written;
  bool needs_copy = false;
};

Extent extent_of(const Tensor& tensor, size_t argument, size_t member, bool is_written) {
  const intptr_t first = reinterpret_cast<intptr_t>(tensor.const_data_ptr());
  const int64_t size = tensor.is_contiguous() ? tensor.numel() * tensor.element_size()
                                              : length_of(axes_of(tensor)) + tensor.element_size();
  return {first, first + size - 1, &tensor, argument, member, is_written};
}

// Forwards from the first byte of one, and backwards from the last byte of the other.
bool overlap(const Extent& one, const Extent& other) {
  if (one.tensor->device() != other.tensor->device()) return false;
  Walk walk = axes_of(*one.tensor);
  walk.append(axes_of(*other.tensor));
  walk.push_back({1, one.tensor->element_size() - 1});
  walk.push_back({1, other.tensor->element_size() - 1});
  return reaches(walk, other.last - one.first);
}

void replace_with_copy(Value& argument, size_t member) {
  if (argument.isTensor()) {
    argument = argument.toTensor().clone();
    return;
  }
  c10::impl::GenericList members = argument.toList().copy();
  members.set(member, members.get(member).toTensor().clone());
  argument = std::move(members);
}

}  // namespace

void separate_arguments(const char* op_name, const c10::FunctionSchema& schema, Stack& stack) {
  const std::vector<c10::Argument>& parameters = schema.arguments();
  Value* const arguments = stack.data() + stack.size() - parameters.size();
  const auto name_of = [&](const Extent& extent) {
    const std::string& name = parameters[extent.argument].name();
    return arguments[extent.argument].isList() ? c10::str(name, "[", extent.member, "]") : name;
  };

  c10::SmallVector<Extent, 8> extents;
  for (size_t index = 0; index < parameters.size(); ++index) {
    const bool is_written = is_mutable(parameters[index]);
    size_t members = 0;
    for_each_tensor(arguments[index], [&](const Tensor& tensor) {
      const size_t member = members++;
      if (!tensor.defined() || tensor.is_meta() || !tensor.has_storage() || tensor.numel() == 0) return;
      extents.push_back(extent_of(tensor, index, member, is_written));
      TORCH_CHECK(!is_written || !overlaps_itself(tensor), op_name, ": ", name_of(extents.back()),
                  " is written to, but several of its elements share one place in memory; clone it");
    });
  }

  std::ranges::sort(extents, std::less(), &Extent::first);
  for (Extent* one = extents.begin(); one != extents.end(); ++one) {
    for (Extent* other = one + 1; other != extents.end() && other->first <= one->last; ++other) {
      if (!(one->is_written || other->is_written) || !overlap(*one, *other)) continue;
      TORCH_CHECK(!one->is_written || !other->is_written, op_name, ": ", name_of(*one), " and ", name_of(*other),
                  " are both written to, but share memory; clone one of them");
      (one->is_written ? other : one)->needs_copy = true;
    }
  }
  for (const Extent& extent : extents) {
    if (extent.needs_copy) replace_with_copy(arguments[extent.argument], extent.member);
  }
}

}  // namespace opgen
