#include <ATen/core/Tensor.h>

void axpy_kernel(const at::Tensor& x, const at::Tensor& y, double alpha, at::Tensor& out) {
  const float* xs = x.const_data_ptr<float>();
  const float* ys = y.const_data_ptr<float>();
  float* outs = out.mutable_data_ptr<float>();
  for (int64_t i = 0, count = out.numel(); i < count; ++i) {
    outs[i] = xs[i] + static_cast<float>(alpha) * ys[i];
  }
}
