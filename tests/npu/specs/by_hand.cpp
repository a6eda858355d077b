#include <ATen/core/Tensor.h>

void scale_and_count(const at::Tensor& x, at::Tensor& count, double scale, at::Tensor& y) {
  TORCH_CHECK(x.is_privateuseone() && x.is_contiguous() && count.is_contiguous());
  count.add_(1);
  y.add_(x, scale);
}

void scale_and_count_in_place(const at::Tensor& x, at::Tensor& count, double scale, at::Tensor& y) {
  count.add_(count.stride(0) + x.stride(0));
  y.add_(x, scale);
}
