#include "opgen/names.h"

#include "opgen/call.h"

namespace opgen {

template class NamedDim<Int>;
template class NamedDim<Ints>;

Name::Name(Call* call, const char* name) : name_(name), next_(std::exchange(call->names_, this)) {}

TypeVariable::operator Dtype() const {
  if (!dtype_) throw UnboundError(name());
  return *dtype_;
}

Value TypeVariable::for_python() const { return box_for_python<Dtype>(*this); }

NewTensors::NewTensors(Call* call, const char* name, size_t result) : name_(name), result_(result) {
  call->outputs_.push_back(this);
}

NewTensors::NewTensors(Call* call, const char* name, Into into)
    : name_(name), given_(&call->arguments_[into.argument]) {
  call->outputs_.push_back(this);
}

void NewTensors::declare(Dtype dtype, Ints shape) {
  if (c10::isQIntType(dtype)) {
    throw ValueError(c10::str(name_, " would be ", dtype_name(dtype), ", but an op's tensors have plain dtypes"));
  }
  for (const Int& size : shape) {
    if (!(size >= 0).expect_true(__FILE__, __LINE__)) {
      throw ValueError(c10::str(name_, " would have a negative size: ", as_sizes(shape)));
    }
  }
  infos_.push_back({dtype, std::move(shape)});
}

void NewTensors::allocate(c10::function_ref<Tensor(const TensorInfo&)> make) {
  if (!given_) {
    for (const TensorInfo& info : infos_) add(make(info));
  } else if (!infos_.empty()) {
    for_each_tensor(*given_, [this](const Tensor& tensor) { add(tensor); });
  }
}

}  // namespace opgen
