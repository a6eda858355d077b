// What an op's NPU adapter is made of. It needs no header of torch_npu or CANN, and compiles without either.
#pragma once

#include <c10/core/DeviceGuard.h>

#include <atomic>
#include <cstring>
#include <span>
#include <variant>

#include "opgen/formula.h"

namespace opgen {

// A number that an aclnn kernel takes as a narrower C type than int64_t or double.
template <class C>
struct Narrow {
  C value;
};

Narrow<int8_t> int8(const Int& value);
Narrow<int32_t> int32(const Int& value);
Narrow<float> float32(const Float& value);

// An argument of an aclnn kernel, or an attribute of an aclop. It borrows what it is made from.
struct Passed {
  Passed(std::nullptr_t) {}
  Passed(const Tensor& tensor);
  Passed(const Tensors& tensors);
  Passed(const Scalar& scalar);
  Passed(const Ints& items);
  Passed(const List<Float>& items);
  Passed(const List<Bool>& items);
  Passed(const List<Scalar>& items);
  Passed(Str text);
  Passed(const char* text);
  Passed(Dtype dtype);
  Passed(const Bool& flag);
  Passed(const Int& number);
  Passed(const Float& number);
  Passed(Narrow<int8_t> number);
  Passed(Narrow<int32_t> number);
  Passed(Narrow<float> number);
  Passed(std::same_as<bool> auto flag) : Passed(Bool(flag)) {}
  Passed(std::signed_integral auto number) : Passed(Int(number)) {}
  Passed(std::floating_point auto number) : Passed(Float(number)) {}
  template <class T>
  Passed(const std::optional<T>& maybe) : Passed(maybe ? Passed(*maybe) : Passed(nullptr)) {}

  std::variant<std::nullptr_t, const Tensor*, const Tensors*, const Scalar*, const Ints*, const List<Float>*,
               const List<Bool>*, const List<Scalar>*, Str, Dtype, bool, int8_t, int32_t, int64_t, float, double>
      value;
};

struct Attribute {
  const char* name;
  Passed passed;
};

// One input of an aclop, or several. With the name `x`, the members of a list are `x0`, `x1` and so on.
struct AclopInput {
  AclopInput(const Tensor& tensor) : AclopInput("", tensor) {}
  AclopInput(const Tensors& tensors) : AclopInput("", tensors) {}
  AclopInput(const char* name, const Tensor& tensor) : name(name), tensors(tensor) {}
  AclopInput(const char* name, const Tensors& tensors) : name(name), tensors(tensors), is_list(true) {}

  const char* name;
  c10::ArrayRef<Tensor> tensors;
  bool is_list = false;
};

// An aclnn kernel's two entry points. One whose name ends in `GetMaxWorkspaceSize` is only a first one.
class AclnnKernel {
 public:
  explicit AclnnKernel(const char* name) : name(name) {}
  // Whether CANN has the kernel. One that it lacks is looked for again when the path of custom ops changes.
  bool find() { return is_found_.load(std::memory_order_acquire) || search(); }

  const std::string name;
  void* get_workspace_size = nullptr;
  void* run = nullptr;

 private:
  bool search();

  std::atomic<bool> is_found_ = false;
  std::optional<std::string> searched_path_;
};

// Holds a C argument of any type in its first bytes.
using Slot = uint64_t;
using Trampoline = int (*)(void* get_workspace_size, const Slot* arguments, uint64_t* workspace_size, void** executor);

// A call with the kernel's true signature, so that the compiler puts each argument where the ABI wants it.
template <class Indices, class... C>
struct Signature;

template <size_t... index, class... C>
struct Signature<std::index_sequence<index...>, C...> {
  template <class T>
  static T read(const Slot& slot) {
    T value;
    std::memcpy(&value, &slot, sizeof value);
    return value;
  }
  static int call(void* function, [[maybe_unused]] const Slot* arguments, uint64_t* workspace_size, void** executor) {
    const auto typed = reinterpret_cast<int (*)(C..., uint64_t*, void**)>(function);
    return typed(read<C>(arguments[index])..., workspace_size, executor);
  }
};

// Only its return type matters: the C type that a T is passed as.
template <class T>
auto c_type() {
  if constexpr (std::same_as<T, bool> || std::same_as<T, Bool>) {
    return bool();
  } else if constexpr (std::integral<T> || std::derived_from<T, Int>) {
    return int64_t();
  } else if constexpr (std::floating_point<T> || std::same_as<T, Float>) {
    return double();
  } else if constexpr (std::same_as<T, Narrow<int8_t>> || std::same_as<T, Narrow<int32_t>> ||
                       std::same_as<T, Narrow<float>>) {
    return T().value;
  } else {
    return static_cast<void*>(nullptr);
  }
}

// A tensor argument with the formats that it may have. The launcher may put a copy in the place of each tensor.
struct TensorArgument {
  TensorArgument(const char* name, const Tensor& tensor, c10::ArrayRef<Format> formats = kPlain);
  TensorArgument(const char* name, Tensors& tensors, c10::ArrayRef<Format> formats = kPlain);
  TensorArgument(const char* name, std::optional<Tensors>& tensors, c10::ArrayRef<Format> formats = kPlain);

  static constexpr Format kPlain = Format::ND;
  const char* name;
  Tensor* begin = nullptr;
  Tensor* end = nullptr;
  c10::ArrayRef<Format> formats;
};

// A tensor that kernels are to see with this aclDataType.
struct Relabelled {
  Tensor tensor;
  int acl_dtype;
};

// An argument of a Python launcher.
struct PythonArgument {
  PythonArgument(std::nullptr_t) {}
  template <class T>
  PythonArgument(const T& value) : value(box_for_python(value)) {}

  Value value;
};

struct PythonKeyword {
  const char* name;
  PythonArgument argument;
};

// An output or a scratch tensor that a Python launcher returns.
struct Returned {
  Returned(Output& output);
  Returned(OutputList& output);

  const NewTensors& output;
  std::span<Tensor> tensors;
};

// `soc` outside a launch, which is the same on every device: this machine's family, if it is one of `chips`.
Str soc_among(Chips chips, Str otherwise);

// One call on the NPU. While it lives, the tensors' device is the current one.
class Launcher {
 public:
  explicit Launcher(Call& call, Chips chips = kAllChips);
  ~Launcher();

  // Each checks formats. A strided tensor that is written is swapped for a contiguous copy, which reaches it later.
  void reads(std::initializer_list<TensorArgument> arguments);
  void writes(std::initializer_list<TensorArgument> arguments);
  // For tensors whose strides a launch reads. They are never copied.
  void writes_in_place(std::initializer_list<TensorArgument> arguments);

  // If the caller passed a workspace, each aclnn kernel gets it in place of a new one.
  void use_workspace(const char* name, const Tensor& workspace);

  void allocate(NewTensors& tensors, Format format = Format::ND);
  // Plain, unless `torch.npu.config.allow_internal_format` is on.
  void allocate_if_allowed(NewTensors& tensors, Format format);
  void fill(const NewTensors& tensors, const Scalar& value);
  void fill(const NewTensors& tensors, const Tensor& source);

  // Whether a launch applies. Each keeps the reason why it does not, for `refuse`.
  bool when(const Bool& condition, const char* text);
  template <OpName name>
  bool has() {
    return has(kernel<name>());
  }
  bool has_aclop(const char* name);
  [[noreturn]] void refuse() const;

  template <OpName name, class... Arguments>
  void aclnn(const Arguments&... arguments) {
    using Typed = Signature<std::index_sequence_for<Arguments...>, decltype(c_type<Arguments>())...>;
    aclnn(kernel<name>(), Typed::call, {Passed(arguments)...});
  }
  // Runs nothing. `workspace` grows to the most that the kernel may need.
  template <OpName name, class... Arguments>
  void size_workspace(Output& workspace, const Arguments&... arguments) {
    using Typed = Signature<std::index_sequence_for<Arguments...>, decltype(c_type<Arguments>())...>;
    size_workspace(workspace, kernel<name>(), Typed::call, {Passed(arguments)...});
  }
  void aclop(const char* name, std::initializer_list<AclopInput> inputs, const Tensors& outputs,
             std::initializer_list<Attribute> attributes = {});
  // A module whose name starts with a dot is in the package.
  void in_python(const char* module, const char* function, std::initializer_list<PythonArgument> arguments,
                 std::initializer_list<PythonKeyword> keywords = {}, std::initializer_list<Returned> returns = {});
  // The golden as ATen ops, on the tensors' device.
  void golden();
  // One line of an `aten` step. An error quotes it.
  void aten(const char* text, c10::function_ref<void()> statement);
  // Refuses the call if it has elements of `output`, and the condition for a step to write them is false.
  void require_written(const NewTensors& output, const Bool& condition, const char* text) const;
  // Only an aclop can take a view of a tensor that is not plain.
  void require_whole_storages() const;

  // What only a launch's expressions have.
  Str soc() const;
  Format format(const Tensor& tensor) const;
  bool jit_compile() const;
  bool allow_internal_format() const;
  bool matmul_allow_hf32() const;
  bool conv_allow_hf32() const;
  bool deterministic_algorithms() const;
  bool cann_at_least(const char* release) const;
  Int cube_math_type() const;
  Int cube_math_type(const Bool& allow_hf32) const;
  Bool needs_grad(const char* name) const;
  Tensor t(const Tensor& tensor);
  Tensor transpose(const Tensor& tensor, const Int& first, const Int& second);
  Tensor reshape(const Tensor& tensor, const Ints& shape);
  // As `reshape`, but never a copy.
  Tensor view(const Tensor& tensor, const Ints& shape);
  Tensor to(const Tensor& tensor, Dtype dtype) const;
  Tensor contiguous(const Tensor& tensor);
  Tensor format_cast(const Tensor& tensor, Format format);
  Int stride(const Tensor& tensor, const Int& axis) const;
  Ints strides(const Tensor& tensor) const;
  Bool is_contiguous(const Tensor& tensor) const;
  Tensor as_acl(const Tensor& tensor, const Int& acl_dtype);
  Tensor host_tensor(const Passed& values, Dtype dtype) const;
  Tensor device_tensor(const Passed& values, Dtype dtype) const;

 private:
  enum class Reason { kCondition, kMissingKernel, kNoAclops };
  enum class Use { kRead, kWrite, kWriteInPlace };
  struct PassedOver {
    Reason reason;
    const char* subject;
  };

  template <OpName name>
  static AclnnKernel& kernel() {
    static AclnnKernel only(name.text);
    return only;
  }
  bool has(AclnnKernel& kernel);
  bool unless(bool applies, Reason reason, const char* subject);
  void aclnn(AclnnKernel& kernel, Trampoline trampoline, std::initializer_list<Passed> arguments);
  void size_workspace(Output& workspace, AclnnKernel& kernel, Trampoline trampoline,
                      std::initializer_list<Passed> arguments);
  // Whether the kernel must get a plain copy. Refuses a format that is not listed and may not be cast.
  bool needs_cast(const TensorArgument& argument, const Tensor& tensor, Use use);
  void allocate(NewTensors& tensors, Format format, bool forced);
  // `view` with the label of `base`, if `as_acl` gave it one.
  Tensor labelled_like(const Tensor& base, Tensor view);

  Call& call_;
  c10::OptionalDeviceGuard device_guard_;
  c10::SmallVector<PassedOver, 4> passed_over_;
  std::vector<Relabelled> relabelled_;
  const Tensor* workspace_ = nullptr;
  // The first argument that is not plain and does not cover its storage.
  const char* partial_name_ = nullptr;
  Format partial_format_ = Format::ND;
};

}  // namespace opgen
