// The op of axpy.yaml as a careful engineer writes it by hand: the same checks, kernel and gradients.
#include <torch/extension.h>

#include "axpy_kernel.cpp"

namespace {

at::Tensor axpy_cpu(const at::Tensor& x, const at::Tensor& y, double alpha) {
  TORCH_CHECK(x.device() == y.device(), "axpy: x and y must be on one device");
  TORCH_CHECK(x.scalar_type() == at::kFloat && y.scalar_type() == at::kFloat, "axpy: x and y must be float32");
  TORCH_CHECK(x.dim() == 2 && y.sizes() == x.sizes(), "axpy: x and y must be matrices of one shape");
  TORCH_CHECK(x.size(1) <= 65536, "axpy: N must be 65536 at most");
  at::Tensor out = at::empty(x.sizes(), x.options());
  axpy_kernel(x.contiguous(), y.contiguous(), alpha, out);
  return out;
}

at::Tensor below_autograd(const at::Tensor& x, const at::Tensor& y, double alpha) {
  static const auto op = c10::Dispatcher::singleton().findSchemaOrThrow("by_hand::axpy", "").typed<decltype(axpy_cpu)>();
  at::AutoDispatchBelowADInplaceOrView guard;
  return op.call(x, y, alpha);
}

struct Axpy : torch::autograd::Function<Axpy> {
  static at::Tensor forward(torch::autograd::AutogradContext* ctx, const at::Tensor& x, const at::Tensor& y,
                            double alpha) {
    ctx->saved_data["alpha"] = alpha;
    return below_autograd(x, y, alpha);
  }

  static torch::autograd::variable_list backward(torch::autograd::AutogradContext* ctx,
                                                 torch::autograd::variable_list grads) {
    return {grads[0], grads[0] * ctx->saved_data["alpha"].toDouble(), at::Tensor()};
  }
};

at::Tensor axpy_autograd(const at::Tensor& x, const at::Tensor& y, double alpha) {
  const bool records = at::GradMode::is_enabled() && (x.requires_grad() || y.requires_grad());
  return records ? Axpy::apply(x, y, alpha) : below_autograd(x, y, alpha);
}

}  // namespace

TORCH_LIBRARY(by_hand, m) {
  m.def("axpy(Tensor x, Tensor y, float alpha=1.0) -> Tensor");
  m.impl("axpy", c10::kCPU, TORCH_FN(axpy_cpu));
  m.impl("axpy", c10::kAutograd, TORCH_FN(axpy_autograd));
}
