// The autograd kernel and the backward node that every op shares. An op gives only its `derivatives` and `backward`.
#include <ATen/EmptyTensor.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <torch/csrc/autograd/function.h>

#include <mutex>

#include "opgen/dispatch.h"
#include "opgen/formula.h"
#include "opgen/roles.h"

namespace opgen {
namespace {

namespace autograd = torch::autograd;

// A tensor as the backward pass needs it: its values, or only its dtype and shape.
class Kept {
 public:
  Kept(const Tensor& tensor, bool with_values, bool is_output) {
    if (!tensor.defined()) return;
    if (with_values) {
      values_.emplace(tensor, is_output);
    } else {
      outline_ = {tensor.scalar_type(), as_ints(tensor.sym_sizes())};
    }
  }

  Tensor unpack(const c10::intrusive_ptr<autograd::Node>& node) const {
    if (values_) return values_->unpack(node);
    if (!outline_) return {};
    return at::detail::empty_symint_meta(as_sizes(outline_->shape), outline_->dtype, {}, c10::kMeta, {}, {});
  }

  void release() {
    if (values_) values_->reset_data();
  }

 private:
  std::optional<autograd::SavedVariable> values_;
  std::optional<Outline> outline_;
};

// Some of a node's edges or incoming gradients, which are also in the order of its kept tensors.
struct Span {
  size_t start;
  size_t count;
};

class Backward final : public autograd::Node {
 public:
  Backward(const c10::OperatorHandle& op, WithCall with_call, const Roles& roles)
      : op_(op), with_call_(with_call), roles_(roles) {}

  std::string name() const override { return roles_.op_name + "_backward"; }

  // `needed` has a bit for each argument that needs a gradient.
  void keep_arguments(c10::ArrayRef<Value> arguments, uint64_t needed) {
    kept_.reserve(arguments.size() + roles_.outputs.size());
    for (size_t index = 0; index < arguments.size(); ++index) {
      const Value& value = arguments[index];
      const Role& role = roles_.arguments[index];
      const bool with_values = role.saved_for & needed;
      // A formula sees a mutable argument as it was passed.
      const bool will_change = with_values && is_mutable(op_.schema().arguments()[index]);
      const size_t start = kept_.size();
      for_each_tensor(value, [&](const Tensor& tensor) {
        const bool has_edge = tensor.defined() && role.is_differentiable && tensor.requires_grad();
        add_next_edge(has_edge ? autograd::impl::gradient_edge(tensor) : autograd::Edge());
        if (has_edge) device_ = tensor.device();
        if (will_change && tensor.defined()) {
          kept_.emplace_back(tensor.clone(), true, false);
        } else {
          kept_.emplace_back(tensor, with_values, false);
        }
      });
      inputs_.push_back({start, kept_.size() - start});
      // A list of tensors is kept as an empty one of its type.
      const bool holds_tensors = kept_.size() > start;
      arguments_.push_back(!holds_tensors   ? value
                           : value.isList() ? Value(c10::impl::GenericList(value.toList().elementType()))
                                            : Value());
    }
  }

  void join_outputs(c10::ArrayRef<Value> results, uint64_t needed) {
    for (const Role& role : roles_.outputs) {
      const Value& result = results[*role.result];
      const size_t start = num_inputs();
      for_each_tensor(role.member ? result.toListRef()[*role.member] : result, [&](const Tensor& tensor) {
        if (role.is_differentiable && can_have_gradient(tensor)) {
          autograd::impl::set_gradient_edge(tensor, {getptr(), add_input_metadata(tensor)});
        } else {
          add_input_metadata(undefined_input());
        }
        kept_.emplace_back(tensor, role.saved_for & needed, true);
      });
      outputs_.push_back({start, num_inputs() - start});
    }
  }

  void release_variables() override {
    const std::lock_guard lock(mutex_);
    for (Kept& kept : kept_) kept.release();
  }

 private:
  class Pass;

  autograd::variable_list apply(autograd::variable_list&& arrived) override;

  void refuse_dropped_gradients(const Pass& pass, c10::ArrayRef<Tensor> arrived) const;

  std::vector<Tensor> unpack(size_t start, size_t count) {
    std::vector<Tensor> tensors;
    for (size_t index = start; index < start + count; ++index) tensors.push_back(kept_[index].unpack(getptr()));
    return tensors;
  }

  Stack restore_arguments() {
    Stack stack(arguments_.begin(), arguments_.end());
    for (size_t index = 0; index < stack.size(); ++index) {
      const std::vector<Tensor> tensors = unpack(inputs_[index].start, inputs_[index].count);
      if (tensors.empty()) continue;
      if (stack[index].isList()) {
        c10::impl::GenericList list = stack[index].toList().copy();
        for (const Tensor& tensor : tensors) list.push_back(box(tensor));
        stack[index] = std::move(list);
      } else {
        stack[index] = box(tensors[0]);
      }
    }
    return stack;
  }

  const c10::OperatorHandle op_;
  const WithCall with_call_;
  const Roles& roles_;
  c10::Device device_ = c10::kCPU;
  // The arguments without their tensors.
  c10::SmallVector<Value, 8> arguments_;
  // The tensors of the arguments, then those of the outputs.
  std::vector<Kept> kept_;
  c10::SmallVector<Span, 8> inputs_;
  c10::SmallVector<Span, 4> outputs_;
};

// One run of a node.
class Backward::Pass final : public Gradients {
 public:
  Pass(const Backward& node, c10::ArrayRef<Tensor> arrived)
      : node_(node), arrived_(arrived), results_(node.num_outputs()) {}

  bool needed(std::string_view input) const override {
    const Span span = find(input, node_.roles_.arguments, node_.inputs_);
    return node_.task_should_compute_output({{span.start, span.start + span.count}});
  }

  c10::ArrayRef<Tensor> arrived(const NewTensors& output) const override {
    const Span span = find(output.name(), node_.roles_.outputs, node_.outputs_);
    return arrived_.slice(span.start, span.count);
  }

  Tensors or_zeros(const NewTensors& output) const override {
    const Span span = find(output.name(), node_.roles_.outputs, node_.outputs_);
    Tensors gradients;
    for (size_t member = 0; member < span.count; ++member) {
      const Tensor &gradient = arrived_[span.start + member], &like = output.tensors()[member];
      const Value sizes = box(as_ints(like.sym_sizes()));
      gradients.append(gradient.defined() ? gradient
                                          : call<"aten::zeros">(sizes, like.scalar_type(), Value(), node_.device_));
    }
    return gradients;
  }

  void set(std::string_view input, c10::ArrayRef<Tensor> gradients) override {
    if (!needed(input) || std::ranges::none_of(gradients, &Tensor::defined)) return;
    const Span span = find(input, node_.roles_.arguments, node_.inputs_);
    if (gradients.size() != span.count) {
      throw ValueError(c10::str("a formula gave ", gradients.size(), " gradients for the ", span.count, " of ", input));
    }
    for (size_t member = 0; member < span.count; ++member) {
      if (node_.task_should_compute_output(span.start + member)) results_[span.start + member] = gradients[member];
    }
  }

  autograd::variable_list results() && { return std::move(results_); }

 private:
  static Span find(std::string_view name, const std::vector<Role>& roles, c10::ArrayRef<Span> spans) {
    return spans[std::ranges::find(roles, name, &Role::name) - roles.begin()];
  }

  const Backward& node_;
  const c10::ArrayRef<Tensor> arrived_;
  autograd::variable_list results_;
};

autograd::variable_list Backward::apply(autograd::variable_list&& arrived) {
  Pass pass(*this, arrived);
  if (std::ranges::none_of(arrived, &Tensor::defined)) return std::move(pass).results();
  refuse_dropped_gradients(pass, arrived);

  const std::lock_guard lock(mutex_);
  Stack stack = restore_arguments();
  std::vector<std::vector<Tensor>> outputs;
  for (const Span& span : outputs_) outputs.push_back(unpack(num_outputs() + span.start, span.count));
  with_call_(op_, stack, [&](Call& call) { call.run_backward(pass, device_, outputs); });
  return std::move(pass).results();
}

void Backward::refuse_dropped_gradients(const Pass& pass, c10::ArrayRef<Tensor> arrived) const {
  for (const Role& role : roles_.arguments) {
    TORCH_CHECK(role.is_covered || !pass.needed(role.name), roles_.op_name, ": the gradient of ", role.name,
                " is needed, but its spec has no `backward` formula for it");
  }
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const Role& role = roles_.outputs[index];
    const c10::ArrayRef<Tensor> gradients = arrived.slice(outputs_[index].start, outputs_[index].count);
    TORCH_CHECK(role.is_covered || std::ranges::none_of(gradients, &Tensor::defined), roles_.op_name,
                ": a gradient arrived for the output ", role.name, ", but no `backward` formula reads ", role.name,
                ".grad; detach it, or list it under `non_differentiable`");
  }
}

class AutogradKernel final : public c10::OperatorKernel {
 public:
  explicit AutogradKernel(WithCall with_call) : with_call_(with_call) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack) {
    const uint64_t needed = needed_gradients(op, *stack);
    c10::intrusive_ptr<Backward> node;
    if (needed) {
      node = c10::make_intrusive<Backward>(op, with_call_, roles(op, *stack));
      node->keep_arguments(torch::jit::last(*stack, op.schema().arguments().size()), needed);
    }
    {
      const at::AutoDispatchBelowAutograd below;
      op.redispatchBoxed(keys & c10::after_autograd_keyset, stack);
    }
    if (node) node->join_outputs(torch::jit::last(*stack, op.schema().returns().size()), needed);
  }

 private:
  // Only a Call knows the op's outputs, and making one takes arguments.
  const Roles& roles(const c10::OperatorHandle& op, Stack& stack) {
    if (const Roles* found = known_roles_.load(std::memory_order_acquire)) return *found;
    const std::lock_guard lock(mutex_);
    if (!roles_) with_call_(op, stack, [&](Call& call) { roles_ = find_roles(call, op.schema()); });
    known_roles_.store(&*roles_, std::memory_order_release);
    return *roles_;
  }

  // A bit for each argument that needs a gradient. Refuses every call that would lose one.
  uint64_t needed_gradients(const c10::OperatorHandle& op, Stack& stack) {
    const std::vector<c10::Argument>& parameters = op.schema().arguments();
    uint64_t needed = 0;
    for (size_t index = 0; index < parameters.size(); ++index) {
      for_each_tensor(torch::jit::peek(stack, index, parameters.size()), [&](const Tensor& tensor) {
        if (!tensor.defined() || !tensor.unsafeGetTensorImpl()->autograd_meta()) return;
        const Roles& known = roles(op, stack);
        const Role& role = known.arguments[index];
        TORCH_CHECK_NOT_IMPLEMENTED(!role.is_differentiable || !tensor._fw_grad(0).defined(), known.op_name,
                                    " does not support forward-mode AD, and ", role.name, " has a tangent");
        if (!tensor.requires_grad() || !c10::GradMode::is_enabled()) return;
        TORCH_CHECK(!is_mutable(parameters[index]), known.op_name, ": ", role.name,
                    " requires grad, and the op writes to it; detach it, or call the op under torch.no_grad()");
        if (!role.is_differentiable) return;
        TORCH_CHECK(!known.has_out_arguments, known.op_name, ": ", role.name,
                    " requires grad, but an op that writes its outputs to arguments does not support autograd");
        needed |= uint64_t{1} << index;
      });
    }
    return needed;
  }

  const WithCall with_call_;
  std::mutex mutex_;
  std::optional<Roles> roles_;
  std::atomic<const Roles*> known_roles_ = nullptr;
};

}  // namespace

torch::CppFunction autograd_kernel(WithCall with_call) {
  return torch::CppFunction::makeFromBoxedFunctor(std::make_unique<AutogradKernel>(with_call));
}

}  // namespace opgen
