// What the kernels with planted bugs share. The variable PLANTED_BUG picks a bug; without it every kernel is right.
#pragma once

#include <ATen/core/Tensor.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

namespace planted {

class Bug {
 public:
  Bug() : name_(std::getenv("PLANTED_BUG") ? std::getenv("PLANTED_BUG") : "") {}
  bool operator()(std::string_view name) const { return name_ == name; }

 private:
  std::string name_;
};

// A floating tensor's elements as floats. Nothing checks an index, as in a real kernel.
class Floats {
 public:
  explicit Floats(const at::Tensor& tensor) : data_(tensor.data_ptr()), dtype_(tensor.scalar_type()) {}

  float operator[](int64_t index) const {
    if (dtype_ == at::kHalf) return static_cast<at::Half*>(data_)[index];
    if (dtype_ == at::kBFloat16) return static_cast<at::BFloat16*>(data_)[index];
    return static_cast<float*>(data_)[index];
  }

  void set(int64_t index, float value) const {
    if (dtype_ == at::kHalf) {
      static_cast<at::Half*>(data_)[index] = value;
    } else if (dtype_ == at::kBFloat16) {
      static_cast<at::BFloat16*>(data_)[index] = value;
    } else {
      static_cast<float*>(data_)[index] = value;
    }
  }

 private:
  void* data_;
  at::ScalarType dtype_;
};

inline float in_half(float value) { return at::Half(value); }

}  // namespace planted
