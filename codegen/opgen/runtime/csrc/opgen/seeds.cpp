// Taking the seed and the offset of an op with `random`. `seeds.py` does the same for the backward pass and the tests.
#include <ATen/Context.h>
#include <ATen/EmptyTensor.h>

#include "opgen/to_python.h"

namespace opgen {

std::optional<at::Generator> Call::given_generator() const {
  for (const Value& value : c10::ArrayRef(arguments_, schema_.arguments().size())) {
    if (value.isGenerator()) return value.toGenerator();
  }
  return std::nullopt;
}

void Call::take_seed() {
  const std::optional<Draw> wanted = draw();
  if (!wanted) return;
  const int64_t advance = wanted->advance.concrete();
  if (advance < 0) refuse(c10::str("the generator cannot advance by ", advance));
  const std::optional<at::Generator> given = given_generator();
  if (given && given->device().type() != device_.type()) {
    refuse(c10::str("the generator is for ", given->device(), ", but the call is on ", device_));
  }
  if (device_.is_cpu()) {
    // This generator has no offset, so each call draws a seed of its own.
    wanted->seed = Tensor(at::detail::empty_cpu({}, at::kLong)).random_(given).item<int64_t>();
    wanted->offset = 0;
    return;
  }
  at::Generator generator = given ? *given : at::globalContext().defaultGenerator(device_);
  const std::lock_guard lock(generator.mutex());
  // While a graph is captured, torch_npu refuses this: each replay would get the same numbers.
  const uint64_t offset = generator.get_offset();
  // One step of Philox gives four numbers.
  generator.set_offset(offset + (static_cast<uint64_t>(advance) + 3) / 4 * 4);
  wanted->seed = static_cast<int64_t>(generator.current_seed());
  wanted->offset = static_cast<int64_t>(offset);
}

void Call::draw_seed_in_graph() {
  const std::optional<Draw> wanted = draw();
  if (!wanted) return;
  Stack stack{given_generator()};
  call_python("_draw_seed", stack);
  wanted->seed = unbox<Int>(stack[0]);
  wanted->offset = 0;
}

Int Call::returned(const Drawn& number) const {
  if (!draws_later_) return number;
  const c10::ArrayRef arguments(arguments_, schema_.arguments().size());
  const Value* tensor = std::ranges::find_if(arguments, &Value::isTensor);
  Stack stack{tensor == arguments.end() ? Value() : *tensor};
  call_python("_unknown_int", stack);
  return unbox<Int>(stack[0]);
}

}  // namespace opgen
