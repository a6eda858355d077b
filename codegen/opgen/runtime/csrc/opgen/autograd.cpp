// The autograd kernel and the backward node that every op shares. An op gives only its `derivatives` and `backward`.
#include <ATen/EmptyTensor.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/dynamo/compiled_autograd.h>

#include <mutex>
#include <utility>

#include "opgen/backward_pass.h"
#include "opgen/formula.h"
#include "opgen/needs_grad.h"
#include "opgen/to_python.h"
#include "opgen/versions.h"

namespace opgen {
namespace {

namespace autograd = torch::autograd;
namespace compiled = torch::dynamo::autograd;

using NodePointer = decltype(autograd::Edge::function);

// A second derivative runs through all that a formula calls. There, no op may take an input for a constant.
thread_local bool is_in_formula = false;

bool follows(const Role& argument) { return argument.is_differentiable || is_in_formula; }

Tensor meta_tensor(c10::SymIntArrayRef shape, Dtype dtype) {
  return at::detail::empty_symint_meta(shape, dtype, {}, c10::kMeta, {}, {});
}

// A tensor as the backward pass needs it: its values, or only its dtype and shape. An absent one has neither.
struct Kept {
  Kept(const Tensor& tensor, bool with_values, bool is_output) : is_output(is_output) {
    if (!tensor.defined()) return;
    if (with_values) {
      values.emplace(tensor, is_output);
    } else {
      dtype = tensor.scalar_type();
      shape.assign(tensor.sym_sizes().begin(), tensor.sym_sizes().end());
    }
  }

  Tensor unpack(const NodePointer& node) const {
    if (values) return values->unpack(node);
    return dtype ? meta_tensor(shape, *dtype) : Tensor();
  }

  bool is_output;
  std::optional<autograd::SavedVariable> values;
  std::optional<Dtype> dtype;
  c10::SymDimVector shape;
};

// A `SymInt` argument changes from call to call, so a compiled backward pass takes it as an input.
bool is_variable(const c10::Argument& parameter, const Value& value) {
  const auto optional = parameter.real_type()->cast<c10::OptionalType>();
  const c10::TypePtr& type = optional ? optional->getElementType() : parameter.real_type();
  return type->kind() == c10::TypeKind::SymIntType && !value.isNone();
}

class Backward final : public autograd::Node {
 public:
  Backward(ForwardCall forward, bool has_formulas) : forward_(std::move(forward)), has_formulas_(has_formulas) {}

  std::string name() const override { return forward_.roles->op_name + "_backward"; }

  // `needed` has a bit for each argument that needs a gradient.
  void keep_arguments(c10::ArrayRef<Value> arguments, uint64_t needed) {
    const Roles& roles = *forward_.roles;
    kept_.reserve(arguments.size() + roles.outputs.size());
    for (size_t index = 0; index < arguments.size(); ++index) {
      const Value& value = arguments[index];
      const Role& role = roles.arguments[index];
      const bool with_values = role.saved_for & needed;
      // A formula sees a mutable argument as it was passed.
      const bool will_change = with_values && is_mutable(parameters()[index]);
      const size_t start = kept_.size();
      for_each_tensor(value, [&](const Tensor& tensor) {
        const bool has_edge = tensor.defined() && follows(role) && tensor.requires_grad();
        add_next_edge(has_edge ? autograd::impl::gradient_edge(tensor) : autograd::Edge());
        if (has_edge) forward_.device = tensor.device();
        if (will_change && tensor.defined()) {
          kept_.emplace_back(tensor.clone(), true, false);
        } else {
          // Only the tensor itself leads to the graph of an outer torch.func transform.
          const bool is_nested = roles.saves_constants && tensor.key_set().has(c10::DispatchKey::FuncTorchGradWrapper);
          kept_.emplace_back(tensor, with_values || is_nested, false);
        }
      });
      forward_.inputs.push_back({start, kept_.size() - start});
      if (kept_.size() == start) {
        forward_.arguments.push_back(value);
      } else {
        forward_.arguments.push_back(value.isList() ? c10::impl::GenericList(value.toList().elementType()) : Value());
      }
    }
  }

  void join_outputs(c10::ArrayRef<Value> results, uint64_t needed) {
    for (const Role& role : forward_.roles->outputs) {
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
      forward_.outputs.push_back({start, num_inputs() - start});
    }
    for (const Value& result : results) {
      if (result.isInt() || result.isSymInt()) forward_.ints.push_back(result);
    }
  }

  void keep_draw(const Tensor& draw) { kept_.emplace_back(draw, true, false); }

  void release_variables() override {
    const std::lock_guard lock(mutex_);
    for (Kept& kept : kept_) {
      if (kept.values) kept.values->reset_data();
    }
  }

  // Compiled autograd reuses a graph where all of this is the same, tensors and variable sizes aside.
  void compiled_args(compiled::CompiledNodeArgs& key) const override {
    TORCH_CHECK_NOT_IMPLEMENTED(!forward_.roles->saves_constants || !c10::GradMode::is_enabled(),
                                forward_.roles->op_name, " has no second derivative under compiled autograd");
    key.collect(c10::toString(forward_.op.operator_name()));
    key.collect(forward_.device);
    for (size_t index = 0; index < forward_.arguments.size(); ++index) {
      const Value& value = forward_.arguments[index];
      key.collect_size(forward_.inputs[index].count);
      if (key.cond(is_variable(parameters()[index], value))) {
        key.collect(value);
      } else {
        key.collect(value.isGenerator() ? c10::str(value.internalToPointer()) : describe(value));
      }
    }
    for (const Value& value : forward_.ints) key.collect(value);
    for (const Span& span : forward_.outputs) key.collect_size(span.count);
    for (const Kept& kept : kept_) {
      if (key.cond(kept.values.has_value())) key.collect(*kept.values, kept.is_output);
      key.collect(kept.dtype);
      key.collect(c10::SymIntArrayRef(kept.shape));
    }
  }

  // Puts one call of `run_backward` into the graph. Its inputs are a value for each Kept, then the `SymInt` arguments
  // and the returned ints.
  autograd::variable_list apply_with_saved(const autograd::variable_list& arrived,
                                           compiled::SwapSavedVariables& proxies) override {
    std::vector<Value> inputs;
    std::vector<c10::TypePtr> types;
    std::vector<std::optional<Dtype>> dtypes;
    for (Kept& kept : kept_) {
      dtypes.push_back(kept.dtype);
      if (kept.values) {
        proxies.before(*kept.values);
        inputs.emplace_back(kept.unpack(getptr()));
        types.push_back(c10::TensorType::get());
        proxies.after(*kept.values);
      } else {
        proxies.before(kept.shape);
        inputs.emplace_back(c10::SymIntArrayRef(kept.shape));
        types.push_back(c10::ListType::ofSymInts());
        proxies.after(kept.shape);
      }
    }
    const auto add_int = [&](Value& value) {
      proxies.before(value);
      inputs.push_back(value);
      types.push_back(c10::SymIntType::get());
      proxies.after(value);
    };
    std::vector<size_t> variables;
    for (size_t index = 0; index < forward_.arguments.size(); ++index) {
      if (!is_variable(parameters()[index], forward_.arguments[index])) continue;
      variables.push_back(index);
      add_int(forward_.arguments[index]);
    }
    for (Value& value : forward_.ints) add_int(value);

    const auto run = [forward = forward_, needed = needed(), dtypes, variables](
                         const autograd::variable_list& gradients, const std::vector<Value>& given) {
      auto input = given.begin();
      std::vector<Tensor> kept;
      for (const std::optional<Dtype>& dtype : dtypes) {
        const Value& value = *input++;
        if (dtype) {
          kept.push_back(meta_tensor(as_sizes(unbox<Ints>(value)), *dtype));
        } else {
          kept.push_back(value.isTensor() ? value.toTensor() : Tensor());
        }
      }
      ForwardCall call = forward;
      for (size_t index : variables) call.arguments[index] = *input++;
      for (Value& value : call.ints) value = *input++;
      return run_backward(call, std::move(kept), needed, gradients);
    };
    const auto& python = compiled::getPyCompilerInterface();
    const std::string function =
        python->bind_function(proxies.get_py_compiler(), "OpgenBackward", run, types, /*is_custom_function=*/true);
    using Metadata = std::vector<std::optional<autograd::InputMetadata>>;
    const Value results = compiled::IValuePacker<Metadata>::pack(compiled::get_input_metadata(next_edges()));
    return python->call_function(proxies.get_py_compiler(), "apply_functional", function, arrived, inputs, results);
  }

 private:
  autograd::variable_list apply(autograd::variable_list&& arrived) override {
    if (std::ranges::none_of(arrived, &Tensor::defined)) return autograd::variable_list(num_outputs());
    const std::lock_guard lock(mutex_);
    std::vector<Tensor> tensors;
    tensors.reserve(kept_.size());
    for (const Kept& kept : kept_) tensors.push_back(kept.unpack(getptr()));
    if (forward_.roles->saves_constants && c10::GradMode::is_enabled()) {
      // A second derivative must find that the saved outputs depend on every input, saved or not.
      for (size_t index = 0; index < num_outputs(); ++index) {
        if (kept_[index].dtype && next_edge(index).is_valid()) {
          autograd::impl::set_gradient_edge(tensors[index], next_edge(index));
        }
      }
    }
    const bool before = std::exchange(is_in_formula, has_formulas_ && c10::GradMode::is_enabled());
    const auto restore = c10::make_scope_exit([before] { is_in_formula = before; });
    return run_backward(forward_, std::move(tensors), needed(), arrived);
  }

  Flags needed() const {
    Flags flags;
    for (size_t index = 0; index < num_outputs(); ++index) flags.push_back(task_should_compute_output(index));
    return flags;
  }

  const std::vector<c10::Argument>& parameters() const { return forward_.op.schema().arguments(); }

  ForwardCall forward_;
  const bool has_formulas_;
  // As `run_backward` takes them.
  std::vector<Kept> kept_;
};

// If the arguments are DTensors, Python calls the op on their shards, and autograd records that call in place of this.
bool run_on_shards(const c10::OperatorHandle& op, Stack& stack) {
  const c10::FunctionSchema& schema = op.schema();
  if (schema.returns().empty()) return false;
  // Not a tuple: on its way to Python, torch would read the tensors' sizes, and so fix the symbolic ones.
  c10::impl::GenericList arguments(c10::AnyType::get());
  for (const Value& argument : torch::jit::last(stack, schema.arguments().size())) arguments.push_back(argument);
  Stack answer{schema.name(), schema.overload_name(), arguments};
  // Not `call_python`: the caller's saved-tensor hooks must see what is saved.
  private_op("_on_shards").callBoxedForDispatchKey(c10::DispatchKey::CPU, answer);
  const c10::ArrayRef<Value> results = answer[0].toListRef();
  if (results.empty()) return false;

  torch::jit::drop(stack, schema.arguments().size());
  const Value* number = answer[1].toListRef().data();
  for (size_t index = 0; index < results.size(); ++index) {
    const c10::TypePtr& type = schema.returns()[index].type();
    const c10::ArrayRef<Value> members = results[index].toListRef();
    if (is_number(schema.returns()[index])) {
      stack.push_back(*number++);
    } else if (type->kind() == c10::TypeKind::ListType) {
      c10::impl::GenericList list(type->containedType(0));
      for (const Value& member : members) list.push_back(member);
      stack.emplace_back(std::move(list));
    } else {
      const bool is_undefined = members[0].isNone() && type->kind() == c10::TypeKind::TensorType;
      stack.push_back(is_undefined ? Value(Tensor()) : members[0]);
    }
  }
  return true;
}

class AutogradKernel final : public c10::OperatorKernel {
 public:
  // With an `original`, this is the kernel of that op's recording twin.
  AutogradKernel(WithCall with_call, std::optional<c10::OperatorHandle> original)
      : with_call_(with_call), original_(std::move(original)) {}

  void operator()(const c10::OperatorHandle& called, c10::DispatchKeySet keys, Stack* stack) {
    const c10::OperatorHandle& op = original_ ? *original_ : called;
    const uint64_t needed = needed_gradients(op, *stack);
    if (!needed) return run_below_autograd(called, keys, stack);
    if (keys.has(c10::DispatchKey::Python) && run_on_shards(called, *stack)) return;

    const Roles& known = roles(op, *stack);
    const auto node = versions::make_node<NodePointer, Backward>(ForwardCall{op, with_call_, &known}, has_formulas_);
    node->keep_arguments(torch::jit::last(*stack, op.schema().arguments().size()), needed);
    const RecordedCall recorded(op.schema(), needed);
    if (!known.replays_draw) {
      run_below_autograd(called, keys, stack);
      return node->join_outputs(torch::jit::last(*stack, op.schema().returns().size()), needed);
    }
    run_below_autograd(original_ ? called : recording_twin(op), keys, stack);
    const Tensor draw = torch::jit::pop(*stack).toTensor();
    node->join_outputs(torch::jit::last(*stack, op.schema().returns().size()), needed);
    node->keep_draw(draw);
    if (original_) stack->emplace_back(draw);
  }

 private:
  static void run_below_autograd(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack) {
    const at::AutoDispatchBelowAutograd below;
    op.redispatchBoxed(keys & c10::after_autograd_keyset, stack);
  }

  // Only a Call knows the op's outputs, and making one takes arguments.
  const Roles& roles(const c10::OperatorHandle& op, Stack& stack) {
    if (const Roles* found = known_roles_.load(std::memory_order_acquire)) return *found;
    const std::lock_guard lock(mutex_);
    if (!roles_) {
      with_call_(op, stack, [&](Call& call) {
        roles_ = find_roles(call, op);
        has_formulas_ = !call.derivatives().formulas.empty();
      });
    }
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
        if (!follows(role)) return;
        TORCH_CHECK(!known.has_out_arguments, known.op_name, ": ", role.name,
                    " requires grad, but an op that writes its outputs to arguments does not support autograd");
        needed |= uint64_t{1} << index;
      });
    }
    return needed;
  }

  const WithCall with_call_;
  const std::optional<c10::OperatorHandle> original_;
  std::mutex mutex_;
  std::optional<Roles> roles_;
  bool has_formulas_ = false;
  std::atomic<const Roles*> known_roles_ = nullptr;
};

}  // namespace

torch::CppFunction autograd_kernel(WithCall with_call, std::optional<c10::OperatorHandle> original) {
  return torch::CppFunction::makeFromBoxedFunctor(std::make_unique<AutogradKernel>(with_call, std::move(original)));
}

}  // namespace opgen
