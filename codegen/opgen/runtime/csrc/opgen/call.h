// One call of an op. Each generated op derives from Call: its members are the spec's names, and `check` is its
// check-and-infer function, which the meta, CPU and NPU kernels and the backward pass all run.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>

#include <forward_list>

#include "opgen/shapes.h"

namespace opgen {

struct Derivatives;
class Gradients;

// Whether a type variable or a ScalarType argument fits a row of `dtypes`. One without a value fits every row.
bool among(const std::optional<Dtype>& dtype, std::initializer_list<Dtype> row);
bool among(const TypeVariable& variable, std::initializer_list<Dtype> row);

// `Tensor(a!)`, or a list of them.
inline bool is_mutable(const c10::Argument& argument) {
  return argument.alias_info() && argument.alias_info()->isWrite();
}

// An int, a float or a bool among a schema's returns.
bool is_number(const c10::Argument& result);

class Call {
 public:
  // The arguments are the last values on the stack. Each kernel below replaces them with the results.
  Call(const char* op_name, const c10::OperatorHandle& handle, Stack& stack);
  Call(const Call&) = delete;
  virtual ~Call();

  void run_on_meta();
  void run_on_cpu();
  void run_on_npu();
  // For an op that can be called without a tensor: on the device that its arguments name, or else the CPU.
  void run_on_any_device();
  // `saved_outputs` has the tensors of each output: the saved ones, or stand-ins.
  void run_backward(Gradients& gradients, c10::Device device, const std::vector<std::vector<Tensor>>& saved_outputs);

  virtual Derivatives derivatives() const;
  const char* op_name() const { return op_name_; }
  c10::Device call_device() const { return device_; }
  c10::ArrayRef<NewTensors*> call_outputs() const { return outputs_; }
  static std::optional<size_t> result_of(const NewTensors& output) { return output.result_; }
  // The chips that have the op for this call's dtypes.
  Chips allowed_chips() const { return chips_.value_or(kAllChips); }
  [[noreturn]] void refuse(const std::string& why) const;

  // A contiguous, aligned tensor with these values, which lives as long as the call.
  const Tensor& dense(const Tensor& tensor);
  // The same for a kernel to write to. Its values reach `tensor` when the kernel has run.
  Tensor& writable(const Tensor& tensor);
  std::vector<Tensor>& dense(const Tensors& tensors);
  std::vector<Tensor>& writable(const Tensors& tensors);

 protected:
  virtual void check() = 0;
  // Nothing for a call that takes no seed from the generator.
  virtual std::optional<Draw> draw() { return std::nullopt; }
  // The results that are not tensors, in order.
  virtual std::vector<Value> numbers() const { return {}; }
  // The CPU kernel, on outputs that are allocated. This one runs the golden.
  virtual void cpu();
  // The NPU adapter, which allocates the outputs itself. This one refuses the call.
  virtual void npu();
  // This one differentiates the golden.
  virtual void backward(Gradients& gradients);

  // `seed` or `offset` as a result. Under torch.compile it is a symbol without a value.
  Int returned(const Drawn& number) const;

  const Tensor& tensor_argument(size_t index) const;
  template <class T>
  T argument(size_t index) const {
    return unbox<T>(arguments_[index]);
  }
  // `int[2]`, which takes one value for both.
  template <class T>
  T argument(size_t index, size_t length) {
    fix_length(index, length);
    return argument<T>(index);
  }

  void match_absent(c10::ArrayRef<Tensor> tensors, const char* name) const;
  void match_dtype(c10::ArrayRef<Tensor> tensors, Dtype dtype, const char* name, const char* as = nullptr) const;
  void match_dtype(c10::ArrayRef<Tensor> tensors, TypeVariable& variable, const char* name) const;
  void match_shape(const Tensor& tensor, std::initializer_list<Entry> entries, const char* name,
                   const char* type) const;
  void match_length(const Int& length, const Int& wanted, const char* name, const char* like) const;

  // A row of `dtypes` fits the call, and these chips have it.
  void allow_dtypes(Chips chips = kAllChips) { chips_ = chips_.value_or(0) | chips; }
  void require_dtypes(const char* rows) const;

  // Starts a rule, or the type of an output. An error from here on quotes it, with the values of its names.
  void rule(const char* text, const char* message = nullptr) {
    rule_ = text;
    rule_message_ = message;
  }
  // The message lasts until this thread's next one. A std::string would make each rule much slower to compile.
  const char* broken_rule() const;

 private:
  friend class Name;
  friend class NewTensors;
  friend class Gradients;
  friend class Launcher;

  // A tensor that a kernel writes to directly, as it was before.
  struct Lent {
    const Tensor* tensor;
    c10::Storage storage;
    int64_t offset;
    c10::DimVector sizes;
    Dtype dtype;
  };
  struct StagedList {
    std::vector<Tensor> members;
    // If the kernel writes to the list, where each member is in `copies_`.
    std::vector<Tensor*> places;
  };

  void run(c10::function_ref<void()> kernel);
  void explaining_errors(c10::function_ref<void()> step);
  void find_device();
  void fix_length(size_t index, size_t length);
  void check_given_outputs() const;
  std::optional<at::Generator> given_generator() const;
  void take_seed();
  // For a decomposition, whose graph has no op left that would take the seed.
  void draw_seed_in_graph();
  void write_back();
  void take_back(const Lent& lent) const;
  void push_results();
  // Every argument, dim, type variable and `let` name, as a golden sees them.
  c10::impl::GenericDict values_for_python() const;
  // " (M=3, K=5)", for the names in `text`.
  std::string values_in(std::string_view text) const;

  const char* op_name_;
  const c10::FunctionSchema& schema_;
  Stack& stack_;
  Value* arguments_;
  c10::Device device_ = c10::kCPU;
  const Name* names_ = nullptr;
  c10::SmallVector<NewTensors*, 8> outputs_;
  std::optional<Chips> chips_;
  // Whether the call is only traced, and will draw when the graph runs.
  bool draws_later_ = false;
  const char* rule_ = nullptr;
  const char* rule_message_ = nullptr;
  // Each copy that `dense` or `writable` handed out, with the tensor that it must reach, if any.
  std::forward_list<std::pair<Tensor, Tensor>> copies_;
  std::forward_list<StagedList> lists_;
  c10::SmallVector<Lent, 4> lent_;
};

}  // namespace opgen
