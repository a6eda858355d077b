#include "opgen/roles.h"

#include "opgen/formula.h"

namespace opgen {

Roles find_roles(const Call& call, const c10::OperatorHandle& op) {
  const c10::FunctionSchema& schema = op.schema();
  const Derivatives derivatives = call.derivatives();
  const auto has = [](const Names& names, std::string_view name) {
    return std::ranges::find(names, name) != names.end();
  };
  const auto role = [&](const std::string& name, bool is_output) {
    Role found{name, !has(derivatives.non_differentiable, name), derivatives.from_golden};
    if (derivatives.from_golden && !is_output) found.saved_for = ~uint64_t{0};
    for (const Formula& formula : derivatives.formulas) {
      if (has(is_output ? formula.reads : formula.of, name)) found.is_covered = true;
      if (!has(formula.saves, name)) continue;
      for (std::string_view input : formula.of) {
        found.saved_for |= uint64_t{1} << schema.argumentIndexWithName(input).value();
      }
    }
    return found;
  };

  Roles roles{call.op_name(), {}, {}};
  roles.has_backward = derivatives.from_golden || !derivatives.formulas.empty();
  roles.replays_draw = derivatives.from_golden && op.hasTag(at::Tag::nondeterministic_seeded);
  for (const c10::Argument& argument : schema.arguments()) roles.arguments.push_back(role(argument.name(), false));
  std::vector<size_t> members(schema.returns().size());
  for (const NewTensors* output : call.call_outputs()) {
    Role& added = roles.outputs.emplace_back(role(output->name(), true));
    added.result = Call::result_of(*output);
    if (!added.result) roles.has_out_arguments = true;
    if (added.saved_for && !added.is_differentiable) roles.saves_constants = true;
    if (added.result && !output->is_list() &&
        schema.returns()[*added.result].type()->kind() == c10::TypeKind::ListType) {
      added.member = members[*added.result]++;
    }
  }
  return roles;
}

}  // namespace opgen
