#include "opgen/backward_pass.h"

#include <c10/core/impl/TorchDispatchModeTLS.h>

#include "opgen/formula.h"
#include "opgen/to_python.h"

namespace opgen {
namespace {

bool any_defined(c10::ArrayRef<Tensor> tensors) { return std::ranges::any_of(tensors, &Tensor::defined); }

bool is_being_compiled() {
  return c10::impl::TorchDispatchModeTLS::get_mode(c10::impl::TorchDispatchModeKey::FAKE).has_value();
}

class Pass final : public Gradients {
 public:
  Pass(const ForwardCall& forward, std::vector<Tensor> kept, const Flags& needed, c10::ArrayRef<Tensor> arrived)
      : forward_(forward),
        roles_(*forward.roles),
        kept_(std::move(kept)),
        needed_(needed),
        arrived_(arrived),
        results_(needed.size()) {}

  std::vector<Tensor> run() && {
    const std::vector<Tensor> refusals = refuse_lost_gradients();
    if (c10::GradMode::is_enabled()) guard_constant_outputs();
    if (roles_.has_backward) {
      Stack stack = arguments();
      std::vector<std::vector<Tensor>> outputs;
      for (const Span& span : forward_.outputs) {
        outputs.push_back(c10::ArrayRef(kept_).slice(needed_.size() + span.start, span.count).vec());
      }
      forward_.with_call(forward_.op, stack, [&](Call& call) { call.run_backward(*this, forward_.device, outputs); });
    }
    for (const Tensor& zero : refusals) add_to_results(zero);
    return std::move(results_);
  }

  bool needed(std::string_view input) const override {
    const Span span = find(input, roles_.arguments, forward_.inputs);
    return std::ranges::any_of(c10::ArrayRef<bool>(needed_).slice(span.start, span.count), std::identity());
  }

  c10::ArrayRef<Tensor> arrived(const NewTensors& output) const override {
    const Span span = find(output.name(), roles_.outputs, forward_.outputs);
    return arrived_.slice(span.start, span.count);
  }

  Tensors or_zeros(const NewTensors& output) const override {
    Tensors gradients;
    for (const Tensor& gradient : arrived(output)) {
      const Tensor& like = output.tensors()[gradients.size()];
      const Value sizes = box(as_ints(like.sym_sizes()));
      gradients.append(gradient.defined() ? gradient
                                          : call<"aten::zeros">(sizes, like.scalar_type(), Value(), forward_.device));
    }
    return gradients;
  }

  Tensor draw() const override { return roles_.replays_draw ? kept_.back() : Tensor(); }

  Int returned_int(size_t index) const override { return unbox<Int>(forward_.ints[index]); }

  void set(std::string_view input, c10::ArrayRef<Tensor> gradients) override {
    if (!needed(input) || !any_defined(gradients)) return;
    const Span span = find(input, roles_.arguments, forward_.inputs);
    if (gradients.size() != span.count) {
      throw ValueError(c10::str("a formula gave ", gradients.size(), " gradients for the ", span.count, " of ", input));
    }
    for (size_t member = 0; member < span.count; ++member) {
      if (needed_[span.start + member]) results_[span.start + member] = gradients[member];
    }
  }

 private:
  static Span find(std::string_view name, const std::vector<Role>& roles, c10::ArrayRef<Span> spans) {
    return spans[std::ranges::find(roles, name, &Role::name) - roles.begin()];
  }

  Stack arguments() const {
    Stack stack(forward_.arguments.begin(), forward_.arguments.end());
    for (size_t index = 0; index < stack.size(); ++index) {
      const auto [start, count] = forward_.inputs[index];
      if (count == 0) continue;
      if (stack[index].isList()) {
        c10::impl::GenericList list = stack[index].toList().copy();
        for (const Tensor& tensor : c10::ArrayRef(kept_).slice(start, count)) list.push_back(box(tensor));
        stack[index] = std::move(list);
      } else {
        stack[index] = box(kept_[start]);
      }
    }
    return stack;
  }

  // torch.compile traces a backward pass that nobody may ever ask for. There each error becomes an op that raises it
  // when it runs, and this returns their results.
  std::vector<Tensor> refuse_lost_gradients() const {
    std::vector<Tensor> zeros;
    const auto refuse = [&](c10::ArrayRef<Tensor> gradients, const std::string& why) {
      const std::string message = c10::str(roles_.op_name, ": ", why);
      TORCH_CHECK(is_being_compiled(), message);
      const c10::OperatorHandle op = private_op("_refuse_gradients");
      zeros.push_back(call_op(op, {box(gradients), message})[0].toTensor());
    };
    for (const Role& role : roles_.arguments) {
      if (role.is_covered || !needed(role.name)) continue;
      refuse(arrived_, c10::str("the gradient of ", role.name, " is needed, but its spec has no `backward` formula ",
                                "for it, so this derivative is not implemented"));
      return zeros;
    }
    for (size_t index = 0; index < roles_.outputs.size(); ++index) {
      const Role& role = roles_.outputs[index];
      const c10::ArrayRef<Tensor> gradients =
          arrived_.slice(forward_.outputs[index].start, forward_.outputs[index].count);
      if (role.is_covered || !any_defined(gradients)) continue;
      refuse(gradients, c10::str("a gradient arrived for the output ", role.name, ", but no `backward` formula reads ",
                                 role.name, ".grad; detach it, or list it under `non_differentiable`"));
    }
    return zeros;
  }

  // A compiler drops an op whose result nothing reads.
  void add_to_results(const Tensor& zero) {
    for (size_t index = 0; index < results_.size(); ++index) {
      if (!needed_[index]) continue;
      Tensor& result = results_[index];
      result = result.defined() ? result.add(zero) : zero.expand_symint(kept_[index].sym_sizes());
    }
  }

  // A saved output that is `non_differentiable` still depends on the inputs, so a second derivative that took it for a
  // constant would be wrong.
  void guard_constant_outputs() {
    for (size_t index = 0; index < roles_.outputs.size(); ++index) {
      const Role& role = roles_.outputs[index];
      if (role.is_differentiable || !role.saved_for) continue;
      const std::string message = c10::str(roles_.op_name,
                                           ": there is no second derivative, since a `backward` formula "
                                           "reads the output ",
                                           role.name, ", which is `non_differentiable`");
      const auto [start, count] = forward_.outputs[index];
      for (size_t member = 0; member < count; ++member) {
        Tensor& output = kept_[needed_.size() + start + member];
        if (!can_have_gradient(output) || output.device() != forward_.device) continue;
        Stack stack{output, box(c10::ArrayRef(kept_).slice(0, needed_.size())), message};
        call_python("_first_order_only", stack);
        output = stack[0].toTensor();
      }
    }
  }

  const ForwardCall& forward_;
  const Roles& roles_;
  std::vector<Tensor> kept_;
  const Flags& needed_;
  const c10::ArrayRef<Tensor> arrived_;
  std::vector<Tensor> results_;
};

}  // namespace

std::vector<Tensor> run_backward(const ForwardCall& call, std::vector<Tensor> kept, const Flags& needed,
                                 c10::ArrayRef<Tensor> arrived) {
  if (!any_defined(arrived)) return std::vector<Tensor>(needed.size());
  return Pass(call, std::move(kept), needed, arrived).run();
}

}  // namespace opgen
