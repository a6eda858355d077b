// What a launch passes: numbers in their C types, views, and constant tensors.
#include <ATen/EmptyTensor.h>
#include <ATen/InferSize.h>
#include <ATen/TensorUtils.h>
#include <ATen/core/LegacyTypeDispatch.h>

#include "opgen/npu_backend.h"
#include "opgen/python.h"

namespace opgen {
namespace {

template <class C, class T>
Tensor on_host(c10::ArrayRef<T> items, c10::IntArrayRef shape) {
  const Tensor tensor(at::detail::empty_cpu(shape, c10::CppTypeToScalarType<C>::value));
  std::ranges::transform(items, tensor.mutable_data_ptr<C>(), [](const T& item) { return plain(item); });
  return tensor;
}

// A number or a list of them, in the widest dtype of its kind.
struct OnHost {
  Tensor operator()(bool flag) const { return on_host<bool, bool>(flag, {}); }
  Tensor operator()(std::signed_integral auto number) const { return on_host<int64_t, int64_t>(int64_t{number}, {}); }
  Tensor operator()(std::floating_point auto number) const { return on_host<double, double>(double{number}, {}); }
  Tensor operator()(const Scalar* number) const {
    if (number->isComplex()) throw ValueError("tensor() takes no complex number");
    return number->isFloatingPoint() ? (*this)(number->toDouble()) : (*this)(number->toLong());
  }
  Tensor operator()(const Ints* items) const { return on_host<int64_t, Int>(*items, std::ssize(*items)); }
  Tensor operator()(const List<Float>* items) const { return on_host<double, Float>(*items, std::ssize(*items)); }
  Tensor operator()(const List<Bool>* items) const { return on_host<bool, Bool>(*items, std::ssize(*items)); }
  Tensor operator()(auto) const { throw ValueError("tensor() needs a number or a list of numbers"); }
};

// Turns torch's complaint into one that the call adds the op's name to.
Tensor view_or_error(const char* method, const Tensor& tensor, c10::function_ref<Tensor()> view) {
  // Only the kernel sees the view, so autograd need not track it.
  const at::AutoDispatchBelowADInplaceOrView untracked;
  try {
    return view();
  } catch (const c10::Error& error) {
    throw ValueError(c10::str("the launch cannot take .", method, "() of ", describe(tensor), ": ", error.msg()));
  }
}

}  // namespace

Narrow<int8_t> int8(const Int& value) { return {static_cast<int8_t>(python::int8(value).concrete())}; }
Narrow<int32_t> int32(const Int& value) { return {static_cast<int32_t>(python::int32(value).concrete())}; }
Narrow<float> float32(const Float& value) { return {static_cast<float>(python::float32(value).concrete())}; }

Passed::Passed(const Tensor& tensor) {
  if (tensor.defined()) value = &tensor;
}

Passed::Passed(const Tensors& tensors) {
  if (!tensors.empty()) value = &tensors;
}

Passed::Passed(const Scalar& scalar) : value(&scalar) {}
Passed::Passed(const Ints& items) : value(&items) {}
Passed::Passed(const List<Float>& items) : value(&items) {}
Passed::Passed(const List<Bool>& items) : value(&items) {}
Passed::Passed(const List<Scalar>& items) : value(&items) {}
Passed::Passed(Str text) : value(text) {}
Passed::Passed(const char* text) : value(Str(text)) {}
Passed::Passed(Dtype dtype) : value(dtype) {}
Passed::Passed(const Bool& flag) : value(static_cast<bool>(flag)) {}
Passed::Passed(const Int& number) : value(number.concrete()) {}
Passed::Passed(const Float& number) : value(number.concrete()) {}
Passed::Passed(Narrow<int8_t> number) : value(number.value) {}
Passed::Passed(Narrow<int32_t> number) : value(number.value) {}
Passed::Passed(Narrow<float> number) : value(number.value) {}

Tensor Launcher::t(const Tensor& tensor) {
  return labelled_like(tensor, view_or_error("t", tensor, [&] { return tensor.t(); }));
}

Tensor Launcher::transpose(const Tensor& tensor, const Int& first, const Int& second) {
  const auto view = [&] { return tensor.transpose(first.concrete(), second.concrete()); };
  return labelled_like(tensor, view_or_error("transpose", tensor, view));
}

Tensor Launcher::reshape(const Tensor& tensor, const Ints& shape) {
  return labelled_like(tensor, view_or_error("reshape", tensor, [&] { return tensor.reshape(concrete(shape)); }));
}

Tensor Launcher::view(const Tensor& tensor, const Ints& shape) {
  const std::vector<int64_t> sizes = plain(shape);
  const auto view = [&] {
    TORCH_CHECK(at::detail::computeStride(tensor.sizes(), tensor.strides(), at::infer_size(sizes, tensor.numel())),
                "with the strides ", tensor.strides(), " that needs a copy, and the launch reads the tensor's strides");
    return tensor.view(sizes);
  };
  return labelled_like(tensor, view_or_error("reshape", tensor, view));
}

Tensor Launcher::contiguous(const Tensor& tensor) { return labelled_like(tensor, tensor.contiguous()); }

Tensor Launcher::format_cast(const Tensor& tensor, Format wanted) {
  return !tensor.defined() || format(tensor) == wanted ? tensor : labelled_like(tensor, copy_in_format(tensor, wanted));
}

Int Launcher::stride(const Tensor& tensor, const Int& axis) const { return strides(tensor)[axis]; }

Ints Launcher::strides(const Tensor& tensor) const {
  Ints items;
  for (const int64_t stride : tensor.strides()) items.append(stride);
  return items;
}

Bool Launcher::is_contiguous(const Tensor& tensor) const { return tensor.is_contiguous(); }

Tensor Launcher::to(const Tensor& tensor, Dtype dtype) const {
  return tensor.scalar_type() == dtype ? tensor : tensor.to(dtype);
}

Tensor Launcher::as_acl(const Tensor& tensor, const Int& acl_dtype) {
  if (!tensor.defined()) return tensor;
  return relabelled_.emplace_back(Relabelled{tensor.alias(), int32(acl_dtype).value}).tensor;
}

Tensor Launcher::labelled_like(const Tensor& base, Tensor view) {
  for (const auto& [tensor, acl_dtype] : relabelled_) {
    if (tensor.is_same(base)) return relabelled_.emplace_back(Relabelled{std::move(view), acl_dtype}).tensor;
  }
  return view;
}

Tensor Launcher::host_tensor(const Passed& values, Dtype dtype) const {
  return to(std::visit(OnHost(), values.value), dtype);
}

Tensor Launcher::device_tensor(const Passed& values, Dtype dtype) const {
  // From pinned memory the copy joins the stream. From any other, it would wait for all that is queued.
  return host_tensor(values, dtype).pin_memory().to(call_.call_device(), dtype, /*non_blocking=*/true);
}

}  // namespace opgen
