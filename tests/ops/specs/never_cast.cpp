#include <ATen/core/Tensor.h>

void never_cast_cpu(const at::Tensor& x, const at::Tensor& weight, at::Tensor& y) { y.copy_(x.matmul(weight)); }
