// The dispatcher's C++ types, in which a hand-written kernel takes its arguments.
#pragma once

#include <ATen/core/Generator.h>
#include <ATen/core/List.h>
#include <ATen/core/Tensor.h>

#include <array>
#include <optional>
#include <vector>

#include "opgen/bridge.h"

namespace opgen {

// `SymInt[]`. A kernel sees only plain sizes, so it may take them as either kind of list.
struct Sizes {
  operator at::IntArrayRef() const { return sizes; }
  operator c10::SymIntArrayRef() const { return c10::fromIntArrayRefSlow(sizes); }

  std::vector<int64_t> sizes;
};

// `SymInt[]?`
struct OptionalSizes {
  operator at::OptionalIntArrayRef() const {
    return sizes ? at::OptionalIntArrayRef(at::IntArrayRef(*sizes)) : std::nullopt;
  }
  operator at::OptionalSymIntArrayRef() const {
    return sizes ? at::OptionalSymIntArrayRef(c10::fromIntArrayRefSlow(*sizes)) : std::nullopt;
  }

  std::optional<std::vector<int64_t>> sizes;
};

inline std::optional<at::Tensor> as_optional(const at::Tensor& tensor) {
  return tensor.defined() ? std::optional(tensor) : std::nullopt;
}

inline c10::List<std::optional<at::Tensor>> as_optionals(at::TensorList tensors) {
  c10::List<std::optional<at::Tensor>> list;
  for (const at::Tensor& tensor : tensors) list.push_back(as_optional(tensor));
  return list;
}

template <size_t N>
std::array<bool, N> as_array(const std::vector<bool>& flags) {
  std::array<bool, N> array{};
  std::copy_n(flags.begin(), N, array.begin());
  return array;
}

template <size_t N>
std::optional<std::array<bool, N>> as_array(const std::optional<std::vector<bool>>& flags) {
  return flags ? std::optional(as_array<N>(*flags)) : std::nullopt;
}

inline c10::List<bool> as_list(const std::vector<bool>& flags) {
  c10::List<bool> list;
  for (bool flag : flags) list.push_back(flag);
  return list;
}

inline std::optional<c10::List<bool>> as_list(const std::optional<std::vector<bool>>& flags) {
  return flags ? std::optional(as_list(*flags)) : std::nullopt;
}

}  // namespace opgen
