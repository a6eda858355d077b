// Arguments that stay on the host: CPU tensors in a call on the NPU.
#pragma once

#include "opgen/formula.h"

namespace opgen {

// `name` has the namespace, and the op is defined already.
void keep_on_host(const char* name, const Names& arguments);
// A bit for each argument that stays on the host.
uint64_t host_arguments(const c10::FunctionSchema& schema);

// `.tolist()`, `.item()` and `.npu()` in a launch. `Number` is `Int` or `Float`. Reading an NPU tensor waits for its stream.
template <class Number = Int>
List<Number> tolist(const Tensor& tensor);
template <class Number = Int>
Number item(const Tensor& tensor);
Tensor device_copy(const Call& call, const Tensor& tensor);

// A golden is written for tensors on one device. This moves those that are on the host to `device`, if it is an NPU.
c10::impl::GenericDict on_one_device(c10::impl::GenericDict values, c10::Device device);
// The same for a call in a formula that has tensors on both. What the callee keeps on the host stays there.
void move_to_one_device(const c10::FunctionSchema& callee, Stack& arguments);

}  // namespace opgen
