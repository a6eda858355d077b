#include <ATen/core/Tensor.h>
#include <Python.h>

namespace kernels {

void axpy(const at::Tensor& x, at::Tensor& y, const std::optional<at::Tensor>& bias, at::TensorList more, double a,
          c10::SymInt n, c10::SymIntArrayRef sizes, at::OptionalIntArrayRef extra, c10::string_view mode,
          const at::Scalar& s, std::array<bool, 2> flags, at::Tensor& seen) {
  TORCH_CHECK(Py_IsInitialized());  // <torch/extension.h> brings in such symbols, which only the process has
  for (int64_t i = 0; i < x.numel(); ++i) y.data_ptr<float>()[i] += a * x.data_ptr<float>()[i];
  double* out = seen.data_ptr<double>();
  out[0] = bias.has_value();
  out[1] = more.size();
  out[2] = n.expect_int();
  out[3] = sizes.back().expect_int();
  out[4] = extra ? extra->back() : -1;
  out[5] = mode.size();
  out[6] = s.toDouble();
  out[7] = flags[0] + 2 * flags[1];
}

}  // namespace kernels
