#include <ATen/core/Tensor.h>

void scale_from_host(const at::Tensor& x, const std::optional<at::Tensor>& counts,
                     const std::optional<at::Tensor>& scale, at::Tensor& y) {
  y.copy_(x.mul(*scale->const_data_ptr<float>()));
  if (!counts) return;
  TORCH_CHECK(counts->is_cpu());
  y.mul_(counts->to(x.options()));
}
