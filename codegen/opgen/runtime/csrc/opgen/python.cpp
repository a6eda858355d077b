#include "opgen/python.h"

#include <cmath>
#include <numeric>

#include "opgen/versions.h"

namespace opgen::python {
namespace {

template <class T, class Better>
T extreme(const List<T>& items, Better better) {
  if (items.empty()) throw ValueError("an empty list has no least or greatest item");
  return std::accumulate(items.begin() + 1, items.end(), items[0], better);
}

template <class T>
List<T> in_order(List<T> items) {
  std::stable_sort(items.begin(), items.end(), [](const T& a, const T& b) { return static_cast<bool>(a < b); });
  return items;
}

const Tensor& present(const Tensor& tensor) {
  if (!tensor.defined()) throw UnboundError("an optional tensor");
  return tensor;
}

template <std::signed_integral Narrow>
Int fit(const Int& value) {
  if (!std::in_range<Narrow>(value.concrete())) {
    throw ValueError(c10::str(value.sym(), " does not fit in int", 8 * sizeof(Narrow)));
  }
  return value;
}

}  // namespace

Int floordiv(const Int& a, const Int& b) {
  if (!(b != 0).expect_true(__FILE__, __LINE__)) throw ValueError("division by zero");
  const std::optional<int64_t> x = a.sym().maybe_as_int(), y = b.sym().maybe_as_int();
  if (!x || !y) return Int(a.sym() / b.sym());
  if (*y == -1) return -a;
  const bool was_rounded_up = *x % *y != 0 && (*x < 0) != (*y < 0);
  return was_rounded_up ? *x / *y - 1 : *x / *y;
}

Float floordiv(const Float& a, const Float& b) {
  const double x = a.concrete(), y = b.concrete();
  if (y == 0) throw ValueError("division by zero");
  // Without its remainder, x is a multiple of y, so the quotient needs only rounding.
  const double rest = std::fmod(x, y);
  double quotient = (x - rest) / y;
  if (rest != 0 && (rest < 0) != (y < 0)) quotient -= 1;
  if (quotient == 0) return std::copysign(0.0, x / y);
  const double below = std::floor(quotient);
  return quotient - below > 0.5 ? below + 1 : below;
}

Int ceil_div(const Int& a, const Int& b) { return -floordiv(-a, b); }

Int pow(const Int& base, const Int& exponent) {
  // Past 64, any base but -1, 0 and 1 overflows, and those repeat with a period of two.
  const int64_t count = std::min(exponent.concrete(), 64 + exponent.concrete() % 2);
  return prod(Ints{base} * count);
}

Float pow(const Float& base, const Float& exponent) {
  if (base.sym().is_symbolic() && TORCH_GUARD_OR_TRUE((base > 0.0).sym())) {
    const c10::SymNode node = base.sym().toSymNodeImpl();
    return Float(c10::SymFloat(node->float_pow(exponent.sym().wrap_node(node))));
  }
  const double x = base.concrete(), y = exponent.concrete(), result = std::pow(x, y);
  if (!std::isfinite(result) && std::isfinite(x) && std::isfinite(y)) {
    throw ValueError(c10::str(x, " ** ", y, " is not a finite real number"));
  }
  return result;
}

Int abs(const Int& value) { return max(Ints{value, -value}); }
Float abs(const Float& value) { return value.sym().is_symbolic() ? max({value, -value}) : std::fabs(value.concrete()); }

Int min(const Ints& items) {
  return extreme(items, [](const Int& a, const Int& b) { return Int(a.sym().min(b.sym())); });
}

Int max(const Ints& items) {
  return extreme(items, [](const Int& a, const Int& b) { return Int(a.sym().max(b.sym())); });
}

Int sum(const Ints& items) { return std::accumulate(items.begin(), items.end(), Int(0)); }

Int prod(const Ints& items) {
  // A zero comes first, since the items before it may overflow.
  const bool has_zero = std::ranges::any_of(items, [](const Int& item) { return item.sym().maybe_as_int() == 0; });
  return std::accumulate(items.begin(), items.end(), Int(has_zero ? 0 : 1), std::multiplies());
}

Ints sorted(Ints items) { return in_order(std::move(items)); }

Float min(const List<Float>& items) {
  return extreme(items, [](const Float& a, const Float& b) { return b < a ? b : a; });
}

Float max(const List<Float>& items) {
  return extreme(items, [](const Float& a, const Float& b) { return b > a ? b : a; });
}

Float sum(const List<Float>& items) { return std::accumulate(items.begin(), items.end(), Float(0.0)); }

Float prod(const List<Float>& items) {
  return std::accumulate(items.begin(), items.end(), Float(1.0), std::multiplies());
}

List<Float> sorted(List<Float> items) { return in_order(std::move(items)); }

Bool all(const List<Bool>& items) {
  c10::SymBool result(true);
  for (const Bool& item : items) result = result & item.sym();
  return Bool(result);
}

Bool any(const List<Bool>& items) {
  c10::SymBool result(false);
  for (const Bool& item : items) result = result | item.sym();
  return Bool(result);
}

Ints range(const Int& start, const Int& stop, const Int& step) {
  const int64_t end = stop.concrete(), stride = step.concrete();
  if (stride == 0) throw ValueError("a step cannot be zero");
  Ints result;
  for (__int128 item = start.concrete(); stride > 0 ? item < end : item > end; item += stride) {
    result.append(static_cast<int64_t>(item));
    check_length(result.size());
  }
  return result;
}

Ints slice_indices(size_t length, const Bound& start, const Bound& stop, const Bound& step) {
  const int64_t count = static_cast<int64_t>(length);
  const bool backwards = step && step->concrete() < 0;
  const int64_t lowest = backwards ? -1 : 0, highest = lowest + count;
  const auto clamped = [&](const Bound& bound, int64_t otherwise) {
    if (!bound) return otherwise;
    return std::clamp(bound->concrete() + (bound->concrete() < 0 ? count : 0), lowest, highest);
  };
  return range(clamped(start, backwards ? highest : lowest), clamped(stop, backwards ? lowest : highest),
               step.value_or(1));
}

Int len(Str text) {
  // Every byte of UTF-8 but a continuation starts a character.
  return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xC0) != 0x80; });
}

Bool in(Str part, Str text) { return text.find(part) != Str::npos; }

Ints shape(const Tensor& tensor) { return as_ints(present(tensor).sym_sizes()); }
Int ndim(const Tensor& tensor) { return present(tensor).dim(); }
Int numel(const Tensor& tensor) { return Int(present(tensor).sym_numel()); }
Dtype dtype(const Tensor& tensor) { return present(tensor).scalar_type(); }

Dtype dtype(const Int& code) {
  const int64_t number = code.concrete();
  if (0 <= number && number < static_cast<int64_t>(Dtype::Undefined)) return static_cast<Dtype>(number);
  for (const auto& [dtype, acl] : kAclDtypes) {
    if (number == kNpuDtypeBase + acl) return dtype;
  }
  throw ValueError(c10::str(number, " is not the number of a dtype"));
}

Int acl_dtype(Dtype wanted) {
  for (const auto& [dtype, acl] : kAclDtypes) {
    if (dtype == wanted) return acl;
  }
  throw ValueError("CANN has no " + dtype_name(wanted));
}

Int acl_dtype(const Int& code) {
  const int64_t number = code.concrete();
  return number >= kNpuDtypeBase ? Int(number - kNpuDtypeBase) : acl_dtype(dtype(code));
}

Int to_int(const Bool& value) { return Int(versions::to_sym_int(value.sym())); }

Int to_int(const Float& value) {
  const double number = value.concrete();
  if (!(-0x1p63 <= number && number < 0x1p63)) throw ValueError(c10::str(number, " does not fit in int64"));
  return static_cast<int64_t>(number);
}

Int to_int(const Scalar& value) { return value.isFloatingPoint() ? to_int(to_float(value)) : Int(value.toSymInt()); }
Float to_float(const Bool& value) { return value ? 1.0 : 0.0; }
Float to_float(const Int& value) { return Float(static_cast<c10::SymFloat>(value.sym())); }
Float to_float(const Scalar& value) { return value.isSymInt() ? to_float(to_int(value)) : Float(value.toSymFloat()); }
Scalar to_scalar(const Bool& value) { return static_cast<bool>(value); }
Scalar to_scalar(const Int& value) { return value.sym(); }
Scalar to_scalar(const Float& value) { return value.sym(); }
Int int8(const Int& value) { return fit<int8_t>(value); }
Int int32(const Int& value) { return fit<int32_t>(value); }
Float float32(const Float& value) { return static_cast<double>(static_cast<float>(value.concrete())); }

}  // namespace opgen::python
