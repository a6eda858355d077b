// What an op's `derivatives` say of each of its arguments and outputs, in the form that autograd asks for.
#pragma once

#include "opgen/call.h"

namespace opgen {

// An argument or an output, with all that the op's derivatives say of it.
struct Role {
  std::string name;
  bool is_differentiable = true;
  // For an argument: whether it has a formula. For an output: whether one reads its gradient.
  bool is_covered = false;
  // The arguments whose formulas need its values, one bit for each.
  uint64_t saved_for = 0;
  // For an output: the return that holds it, and its place there if that lists several outputs.
  std::optional<size_t> result = {};
  std::optional<size_t> member = {};
};

struct Roles {
  std::string op_name;
  std::vector<Role> arguments;
  std::vector<Role> outputs;
  // Whether the results go into arguments, as in an `.out` overload.
  bool has_out_arguments = false;
  bool has_backward = false;
  // Whether a formula reads an output that is `non_differentiable`.
  bool saves_constants = false;
  // Whether the op is random, and its backward pass runs the golden again.
  bool replays_draw = false;
};

Roles find_roles(const Call& call, const c10::OperatorHandle& op);

}  // namespace opgen
