#include "opgen/autocast.h"

// From autocast_mode.h, which includes all of ATen.
namespace at::autocast {
TORCH_API ScalarType get_autocast_dtype(DeviceType device_type);
TORCH_API Tensor cached_cast(ScalarType to_type, const Tensor& arg, DeviceType device_type);
}  // namespace at::autocast

namespace opgen {
namespace {

// A DtypeRow that owns its lists.
using Row = std::vector<std::pair<Names, std::vector<Dtype>>>;

class AutocastKernel final : public c10::OperatorKernel {
 public:
  AutocastKernel(c10::DispatchKey key, c10::DeviceType device, Autocast rule, std::vector<Row> rows)
      : key_(key), device_(device), rule_(rule), rows_(std::move(rows)) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet, Stack* stack) {
    const c10::impl::ExcludeDispatchKeyGuard no_autocast(key_);
    const c10::FunctionSchema& schema = op.schema();
    const Dtype target = rule_ == Autocast::kFloat32 ? at::kFloat : at::autocast::get_autocast_dtype(device_);
    Value* arguments = stack->data() + stack->size() - schema.arguments().size();

    // The row that has the target for the most arguments.
    Names chosen;
    for (const Row& row : rows_) {
      std::optional<Names> names = casts_to_fit(row, schema, arguments, target);
      if (names && names->size() > chosen.size()) chosen = *std::move(names);
    }
    for (std::string_view name : chosen) {
      Value& argument = arguments[*schema.argumentIndexWithName(name)];
      argument = cast(argument, target);
    }
    op.callBoxed(stack);
  }

 private:
  // The arguments that get the target dtype, or nothing if the call cannot fit this row.
  std::optional<Names> casts_to_fit(const Row& row, const c10::FunctionSchema& schema, const Value* arguments,
                                    Dtype target) const {
    Names casts;
    for (const auto& [names, allowed] : row) {
      std::optional<Dtype> first;
      bool is_mixed = false;
      bool can_be_target = std::ranges::find(allowed, target) != allowed.end();
      for (std::string_view name : names) {
        const int index = *schema.argumentIndexWithName(name);
        for_each_tensor(arguments[index], [&](const Tensor& tensor) {
          if (!tensor.defined()) return;
          if (!first) first = tensor.scalar_type();
          if (tensor.scalar_type() != *first) is_mixed = true;
          if (tensor.scalar_type() == target) return;
          if (is_mutable(schema.arguments()[index]) || !may_cast(tensor)) can_be_target = false;
        });
      }
      if (!first) continue;
      if (can_be_target && (is_mixed || rule_ != Autocast::kWhereMixed)) {
        casts.insert(casts.end(), names.begin(), names.end());
      } else if (is_mixed || std::ranges::find(allowed, *first) == allowed.end()) {
        return std::nullopt;
      }
    }
    return casts;
  }

  // A caller chooses float64 and the 8-bit floats on purpose.
  bool may_cast(const Tensor& tensor) const {
    return tensor.device().type() == device_ && among(tensor.scalar_type(), {at::kFloat, at::kHalf, at::kBFloat16});
  }

  Value cast(const Value& value, Dtype target) const {
    if (value.isList()) {
      c10::impl::GenericList members(value.toList().elementType());
      for (const Value& member : value.toListRef()) members.push_back(cast(member, target));
      return members;
    }
    if (!value.isTensor() || !value.toTensor().defined()) return value;
    // The cache lets all uses of a parameter in one autocast region share one cast.
    return at::autocast::cached_cast(target, value.toTensor(), device_);
  }

  const c10::DispatchKey key_;
  const c10::DeviceType device_;
  const Autocast rule_;
  const std::vector<Row> rows_;
};

}  // namespace

void define_autocast(torch::Library& library, const char* name, Autocast rule, std::initializer_list<DtypeRow> written) {
  std::vector<Row> rows;
  for (const DtypeRow& row : written) {
    rows.emplace_back();
    for (const auto& [arguments, allowed] : row) rows.back().emplace_back(arguments, allowed);
  }
  const auto define = [&](c10::DispatchKey key, c10::DeviceType device) {
    auto kernel = std::make_unique<AutocastKernel>(key, device, rule, rows);
    library.impl(name, key, torch::CppFunction::makeFromBoxedFunctor(std::move(kernel)));
  };
  define(c10::DispatchKey::AutocastCPU, c10::kCPU);
  define(c10::DispatchKey::AutocastPrivateUse1, c10::kPrivateUse1);
}

}  // namespace opgen
