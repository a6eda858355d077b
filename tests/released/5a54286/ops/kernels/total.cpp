#include <ATen/core/Tensor.h>

void total_cpu(at::TensorList parts, int64_t times, at::Tensor& y) {
  y.zero_();
  for (const at::Tensor& part : parts) y.add_(part);
  y.mul_(times);
}
