#include "opgen/roles.h"

#include "opgen/formula.h"

namespace opgen {

Roles find_roles(const Call& call, const c10::FunctionSchema& schema) {
  const Derivatives derivatives = call.derivatives();
  const auto has = [](const Names& names, std::string_view name) {
    return std::ranges::find(names, name) != names.end();
  };
  const auto role = [&](const std::string& name, bool is_output) {
    Role found{name, !has(derivatives.non_differentiable, name), derivatives.from_golden};
    found.saved_for = derivatives.from_golden && !is_output ? ~uint64_t{0} : 0;
    for (const Formula& formula : derivatives.formulas) {
      found.is_covered |= has(is_output ? formula.reads : formula.of, name);
      for (std::string_view input : has(formula.saves, name) ? formula.of : Names()) {
        found.saved_for |= uint64_t{1} << schema.argumentIndexWithName(input).value();
      }
    }
    return found;
  };

  Roles roles{call.op_name(), {}, {}};
  for (const c10::Argument& argument : schema.arguments()) roles.arguments.push_back(role(argument.name(), false));
  std::vector<size_t> members(schema.returns().size());
  for (const NewTensors* output : call.call_outputs()) {
    Role& added = roles.outputs.emplace_back(role(output->name(), true));
    added.result = Call::result_of(*output);
    roles.has_out_arguments |= !added.result;
    if (added.result && !output->is_list() &&
        schema.returns()[*added.result].type()->kind() == c10::TypeKind::ListType) {
      added.member = members[*added.result]++;
    }
  }
  return roles;
}

}  // namespace opgen
