// The recording twin of a random op. It returns what the op does, and a record from which `draws.py` repeats the draw.
// The two are one op, so that no compiler can put another draw between them.
#include "opgen/dispatch.h"
#include "opgen/formula.h"
#include "opgen/to_python.h"

namespace opgen {
namespace {

std::string twin_name(const c10::FunctionSchema& schema) {
  const size_t start = schema.name().rfind(':') + 1;
  return c10::str(schema.name().substr(0, start), "_", schema.name().substr(start), "_recording");
}

class RecordingKernel final : public c10::OperatorKernel {
 public:
  explicit RecordingKernel(c10::OperatorHandle op) : op_(std::move(op)) {}

  void operator()(const c10::OperatorHandle&, c10::DispatchKeySet, Stack* stack) {
    const c10::FunctionSchema& schema = op_.schema();
    c10::Device device = c10::kCPU;
    std::vector<Value> generators;
    for (const Value& argument : torch::jit::last(*stack, schema.arguments().size())) {
      if (argument.isGenerator()) generators.push_back(argument);
      for_each_tensor(argument, [&](const Tensor& tensor) {
        if (tensor.defined() && !tensor.is_cpu()) device = tensor.device();
      });
    }
    Stack record{device, box_list(std::move(generators))};
    call_python("_generator_states", record);
    op_.callBoxed(*stack);
    record.push_back(box_list(torch::jit::last(*stack, schema.returns().size()).vec()));
    call_python("_record_draw", record);
    stack->push_back(std::move(record[0]));
  }

 private:
  const c10::OperatorHandle op_;
};

}  // namespace

c10::OperatorHandle recording_twin(const c10::OperatorHandle& op) {
  const c10::FunctionSchema& schema = op.schema();
  return c10::Dispatcher::singleton().findSchemaOrThrow(twin_name(schema).c_str(), schema.overload_name().c_str());
}

void define_recording_twin(torch::Library& library, const char* name, WithCall with_call) {
  const c10::OperatorHandle op = find_op(name);
  const c10::FunctionSchema& schema = op.schema();
  std::vector<c10::Argument> returns = schema.returns();
  returns.emplace_back("", c10::TensorType::get());
  c10::FunctionSchema twin(twin_name(schema), schema.overload_name(), schema.arguments(), std::move(returns));
  twin.setAliasAnalysis(c10::AliasAnalysisKind::FROM_SCHEMA);

  const std::string full_name = c10::toString(twin.operator_name());
  const std::vector<at::Tag> tags = op.getTags().vec();
  library.def(std::move(twin), tags);
  for (c10::DispatchKey key : {c10::DispatchKey::Meta, c10::DispatchKey::CPU, c10::DispatchKey::PrivateUse1}) {
    library.impl(full_name.c_str(), key,
                 torch::CppFunction::makeFromBoxedFunctor(std::make_unique<RecordingKernel>(op)));
  }
  library.impl(full_name.c_str(), c10::DispatchKey::Autograd, autograd_kernel(with_call, op));
}

}  // namespace opgen
