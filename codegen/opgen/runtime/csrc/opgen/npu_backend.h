// All that the launcher asks of torch_npu. It is defined in torch_npu/, which a library for the CPU alone leaves out.
#pragma once

#include "opgen/npu.h"

namespace opgen::backend {

// As in Ascend910B3.
[[gnu::weak]] const char* soc_name();
[[gnu::weak]] c10::DeviceIndex current_device();
// These two take string literals. An option that is not set is "".
[[gnu::weak]] c10::SmallVector<std::string, 3> options(std::initializer_list<const char*> names);
[[gnu::weak]] bool cann_at_least(const char* release);

[[gnu::weak]] Format format(const Tensor& tensor);
// Whether the tensor has the sizes and strides that its storage was made for, and no offset.
[[gnu::weak]] bool covers_storage(const Tensor& tensor);
// On the current device.
[[gnu::weak]] Tensor empty(c10::IntArrayRef shape, Dtype dtype, Format format, bool forced);
// torch_npu's own cast. It may give the tensor back, or keep it plain.
[[gnu::weak]] Tensor format_cast(const Tensor& tensor, Format format);

[[gnu::weak]] const char* custom_op_path();
[[gnu::weak]] void* find_aclnn_function(const char* name);
// A line for each library of custom kernels that is not used, with the reason.
[[gnu::weak]] std::string unusable_kernel_libraries();
// Throws if the kernel refuses its arguments, unless the task queue is the first to see them.
[[gnu::weak]] void run_aclnn(const AclnnKernel& kernel, Trampoline trampoline, c10::ArrayRef<Passed> arguments,
                             c10::ArrayRef<Relabelled> relabelled, const Tensor* workspace);
// In bytes.
[[gnu::weak]] uint64_t max_workspace_size(const AclnnKernel& kernel, Trampoline trampoline,
                                          c10::ArrayRef<Passed> arguments, c10::ArrayRef<Relabelled> relabelled);

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

// An input on the CPU is a host constant. Each output covers its storage.
[[gnu::weak]] void run_aclop(const char* name, c10::ArrayRef<NamedTensor> inputs, Tensors& outputs,
                             c10::ArrayRef<Attribute> attributes);

}  // namespace opgen::backend

namespace opgen {

// A new, contiguous tensor, whatever `allow_internal_format` says.
Tensor copy_in_format(const Tensor& tensor, Format format);
// A result as an op must return it: contiguous, plain, and in memory that nothing else can reach. It is copied only
// if it is not so already, as when it is an input, another result, or a buffer that a launcher keeps.
Tensor as_new_tensor(Tensor result);
bool is_in_backward_pass();

}  // namespace opgen
