#include <ATen/core/Tensor.h>

#include <algorithm>

void mirror(const at::Tensor& x, std::string_view fault, at::Tensor& y, at::Tensor& z) {
  for (const at::Tensor& tensor : {x, y, z}) {
    TORCH_CHECK(reinterpret_cast<uintptr_t>(tensor.const_data_ptr()) % 64 == 0, "not aligned");
  }
  const float* from = x.const_data_ptr<float>();
  for (const at::Tensor& output : {y, z}) {
    for (int64_t i = 0; i < x.numel(); ++i) output.data_ptr<float>()[i] = from[x.numel() - 1 - i];
  }
  if (fault == "resized") y.resize_({1, x.size(1)});
  if (fault == "transposed") y.t_();
  if (fault == "other shape") y = y.flatten();
  if (fault == "other dtype") y = y.to(at::kDouble);
  if (fault == "other device") y = y.to(at::kMeta);
  if (fault == "other memory") y.set_(z);
}
