// The steps that an op's `check` is made of, and the errors that they give.
#include <cctype>

#include "opgen/call.h"
#include "opgen/python.h"

namespace opgen {

bool among(const std::optional<Dtype>& dtype, std::initializer_list<Dtype> row) {
  return !dtype || std::find(row.begin(), row.end(), *dtype) != row.end();
}

bool among(const TypeVariable& variable, std::initializer_list<Dtype> row) { return among(variable.if_bound(), row); }

void Call::refuse(const std::string& why) const { TORCH_CHECK(false, op_name_, ": ", why); }

void Call::explaining_errors(c10::function_ref<void()> step) {
  const auto place = [this] { return rule_ ? c10::str(", in `", rule_, "`", values_in(rule_)) : ""; };
  try {
    step();
  } catch (const ValueError& error) {
    refuse(error.what() + place());
  } catch (const std::bad_optional_access&) {
    refuse("an optional argument is None" + place());
  }
}

void Call::fix_length(size_t index, size_t length) {
  Value& value = arguments_[index];
  if (value.isNone() || value.toListRef().size() == length) return;
  const c10::impl::GenericList given = value.toList();
  // `int[2] sizes=[]` takes its own default.
  const std::optional<Value>& by_default = schema_.arguments()[index].default_value();
  if (given.empty() && by_default && by_default->isList() && by_default->toListRef().empty()) return;
  if (given.size() != 1 || given.get(0).isTensor()) {
    refuse(c10::str(schema_.arguments()[index].name(), " takes one value or ", length, ", but is ", describe(value)));
  }
  c10::impl::GenericList repeated(given.elementType());
  repeated.resize(length, given.get(0));
  value = std::move(repeated);
}

void Call::match_absent(c10::ArrayRef<Tensor> tensors, const char* name) const {
  for (const Tensor& tensor : tensors) {
    if (tensor.defined()) refuse(c10::str(name, " must not be given in this call, but is ", describe(tensor)));
  }
}

void Call::match_dtype(c10::ArrayRef<Tensor> tensors, Dtype dtype, const char* name, const char* as) const {
  for (const Tensor& tensor : tensors) {
    if (!tensor.defined() || tensor.scalar_type() == dtype) continue;
    refuse(c10::str(name, " must have dtype ", as ? c10::str(as, " = ") : "", dtype_name(dtype), ", but is ",
                    describe(tensor)));
  }
}

void Call::match_dtype(c10::ArrayRef<Tensor> tensors, TypeVariable& variable, const char* name) const {
  for (const Tensor& tensor : tensors) {
    if (!tensor.defined()) continue;
    variable.bind(tensor.scalar_type());
    match_dtype(tensor, variable, name, variable.name());
  }
}

void Call::match_shape(const Tensor& tensor, std::initializer_list<Entry> entries, const char* name,
                       const char* type) const {
  if (tensor.defined() && !matches(tensor.sym_sizes(), entries)) {
    refuse(c10::str(name, " must have the shape of ", type, ", but is ", describe(tensor), values_in(type)));
  }
}

void Call::match_length(const Int& length, const Int& wanted, const char* name, const char* like) const {
  if (length != wanted) {
    refuse(
        c10::str(name, " must have a member for each of the ", wanted.sym(), " in ", like, ", but has ", length.sym()));
  }
}

void Call::require_dtypes(const char* rows) const {
  if (chips_) return;
  std::string given;
  for (size_t index = 0; index < schema_.arguments().size(); ++index) {
    const Value& value = arguments_[index];
    if (value.isTensor() || value.isTensorList()) {
      given += c10::str(given.empty() ? "; " : ", ", schema_.arguments()[index].name(), " is ", describe(value));
    }
  }
  refuse(c10::str("these dtypes are not supported", values_in(rows), ": it takes ", rows, given));
}

const char* Call::broken_rule() const {
  thread_local std::string message;
  const std::string rule = c10::str("requires `", rule_, "`", values_in(rule_));
  message = rule_message_ ? c10::str(op_name_, ": ", rule_message_, ": ", rule) : c10::str(op_name_, ": ", rule);
  return message.c_str();
}

void Call::check_given_outputs() const {
  for (const NewTensors* output : outputs_) {
    // An argument for an output that this call does not have is left alone.
    if (!output->given_ || (output->infos_.empty() && !output->is_list())) continue;
    const std::string& name = schema_.arguments()[output->given_ - arguments_].name();
    Tensors given;
    for_each_tensor(*output->given_, [&](const Tensor& tensor) { given.append(tensor); });
    if (!output->is_list() && given.empty()) given.append(Tensor());
    if (given.size() != output->infos_.size()) {
      refuse(c10::str(name, " must hold ", output->infos_.size(), " tensors, but is ", describe(*output->given_)));
    }
    for (size_t member = 0; member < given.size(); ++member) {
      const auto& [dtype, shape] = output->infos_[member];
      const Tensor& tensor = given.begin()[member];
      if (!tensor.defined() || tensor.scalar_type() != dtype || !matches(tensor.sym_sizes(), {shape})) {
        refuse(c10::str(name, " must be ", dtype_name(dtype), as_sizes(shape), ", but is ", describe(tensor)));
      }
    }
  }
}

std::string Call::values_in(std::string_view text) const {
  const auto in_a_name = [](unsigned char letter) { return std::isalnum(letter) || letter == '_'; };
  c10::impl::GenericDict unshown = values_for_python();
  std::string shown;
  for (auto start = text.begin(); start != text.end();) {
    const auto end = std::find_if_not(start, text.end(), in_a_name);
    const std::string name(start, end);
    const bool is_argument = schema_.argumentIndexWithName(name).has_value();
    if (const auto entry = unshown.find(name); entry != unshown.end() && (is_argument || !entry->value().isNone())) {
      shown += c10::str(shown.empty() ? " (" : ", ", name, "=", describe(entry->value()));
      unshown.erase(entry);
    }
    start = std::find_if(end, text.end(), in_a_name);
  }
  return shown.empty() ? shown : shown + ")";
}

}  // namespace opgen
