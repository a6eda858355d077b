#include <ATen/core/Tensor.h>

void scale_and_count(const at::Tensor& x, at::Tensor& count, double scale, at::Tensor& y) {
  TORCH_CHECK(x.is_privateuseone() && x.is_contiguous() && count.is_contiguous());
  if (scale == -1) throw std::out_of_range("too far");
  if (scale == -2) throw std::invalid_argument("not that");
  if (scale == -3) throw std::bad_alloc();
  if (scale == -4) throw std::runtime_error("it broke");
  TORCH_CHECK_NOT_IMPLEMENTED(scale != -5, "not yet");
  count.add_(1);
  y.add_(x, scale);
}

void scale_and_count_in_place(const at::Tensor& x, at::Tensor& count, double scale, at::Tensor& y) {
  count.add_(count.stride(0) + x.stride(0));
  y.add_(x, scale);
}
