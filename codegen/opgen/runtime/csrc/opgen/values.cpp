#include "opgen/values.h"

#include <c10/util/ScopeExit.h>

#include <cmath>
#include <utility>

#include "opgen/versions.h"

namespace opgen {
namespace {

constexpr int64_t kMaxListLength = 65536;

struct NeedsData {};
thread_local bool is_trying_without_data = false;

// `checked` is one of the compiler's overflow built-ins, and `symbolic` the same operation on SymInts.
template <class Checked, class Symbolic>
Int arithmetic(const Int& a, const Int& b, Checked checked, Symbolic symbolic) {
  const std::optional<int64_t> x = a.sym().maybe_as_int(), y = b.sym().maybe_as_int();
  if (!x || !y) return Int(symbolic(a.sym(), b.sym()));
  int64_t result = 0;
  if (checked(*x, *y, &result)) throw ValueError("a number does not fit in int64");
  return result;
}

}  // namespace

UnboundError::UnboundError(const char* name) : ValueError(std::string(name) + " has no value in this call") {}

template Ints operator+(Ints, const Ints&);
template Ints operator*(const Ints&, const Int&);
template Bool operator==(const Ints&, const Ints&);

bool try_without_data(c10::function_ref<void()> step) {
  const bool before = std::exchange(is_trying_without_data, true);
  const auto restore = c10::make_scope_exit([before] { is_trying_without_data = before; });
  try {
    step();
  } catch (const NeedsData&) {
    return false;
  }
  return true;
}

Bool if_decidable(c10::function_ref<Bool()> condition) {
  Bool result = true;
  try_without_data([&] { result = condition(); });
  return result;
}

int64_t Int::guarded() const {
  if (is_trying_without_data && !sym_.has_hint() && !sym_.maybe_as_int()) throw NeedsData();
  return sym_.guard_int(__FILE__, __LINE__);
}

double Float::concrete() const {
  if (!sym_.is_symbolic()) return sym_.as_float_unchecked();
  if (is_trying_without_data && !sym_.has_hint()) throw NeedsData();
  return sym_.guard_float(__FILE__, __LINE__);
}

Bool::operator bool() const {
  if (!sym_.is_heap_allocated()) return sym_.as_bool_unchecked();
  if (is_trying_without_data && !sym_.has_hint() && !TORCH_GUARD_OR_FALSE(sym_) && !TORCH_GUARD_OR_FALSE(~sym_)) {
    throw NeedsData();
  }
  return sym_.guard_bool(__FILE__, __LINE__);
}

bool Bool::expect_true(const char* file, int64_t line) const {
  return sym_.is_heap_allocated() ? sym_.expect_true(file, line) : sym_.as_bool_unchecked();
}

Bool operator==(const Bool& a, const Bool& b) { return static_cast<bool>(a) == static_cast<bool>(b); }
Bool operator!=(const Bool& a, const Bool& b) { return static_cast<bool>(a) != static_cast<bool>(b); }

Int operator+(const Int& a, const Int& b) {
  return arithmetic(
      a, b, [](int64_t x, int64_t y, int64_t* sum) { return __builtin_add_overflow(x, y, sum); }, std::plus());
}

Int operator-(const Int& a, const Int& b) {
  return arithmetic(
      a, b, [](int64_t x, int64_t y, int64_t* rest) { return __builtin_sub_overflow(x, y, rest); }, std::minus());
}

Int operator*(const Int& a, const Int& b) {
  const auto checked = [](int64_t x, int64_t y, int64_t* product) { return __builtin_mul_overflow(x, y, product); };
  return arithmetic(a, b, checked, std::multiplies());
}

Int operator%(const Int& a, const Int& b) {
  if (!(b != 0).expect_true(__FILE__, __LINE__)) throw ValueError("division by zero");
  const auto toward_divisor = [](int64_t x, int64_t y, int64_t* rest) {
    *rest = y == -1 ? 0 : x % y;
    if (*rest != 0 && (*rest < 0) != (y < 0)) *rest += y;
    return false;
  };
  return arithmetic(a, b, toward_divisor, std::modulus());
}

Int operator-(const Int& a) { return 0 - a; }
Bool operator==(const Int& a, const Int& b) { return Bool(a.sym().sym_eq(b.sym())); }
Bool operator!=(const Int& a, const Int& b) { return Bool(a.sym().sym_ne(b.sym())); }
Bool operator<(const Int& a, const Int& b) { return Bool(a.sym().sym_lt(b.sym())); }
Bool operator<=(const Int& a, const Int& b) { return Bool(a.sym().sym_le(b.sym())); }
Bool operator>(const Int& a, const Int& b) { return Bool(a.sym().sym_gt(b.sym())); }
Bool operator>=(const Int& a, const Int& b) { return Bool(a.sym().sym_ge(b.sym())); }

Float operator+(const Float& a, const Float& b) { return Float(a.sym() + b.sym()); }
Float operator-(const Float& a, const Float& b) { return Float(a.sym() - b.sym()); }
Float operator*(const Float& a, const Float& b) { return Float(a.sym() * b.sym()); }

Float operator/(const Float& a, const Float& b) {
  if (TORCH_GUARD_OR_FALSE((b == 0.0).sym())) throw ValueError("division by zero");
  return Float(a.sym() / b.sym());
}

Float operator%(const Float& a, const Float& b) {
  const double divisor = b.concrete();
  if (divisor == 0) throw ValueError("division by zero");
  const double rest = std::fmod(a.concrete(), divisor);
  if (rest == 0) return std::copysign(0.0, divisor);
  return (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

Float operator-(const Float& a) { return a * -1.0; }
Bool operator==(const Float& a, const Float& b) { return Bool(a.sym().sym_eq(b.sym())); }
Bool operator!=(const Float& a, const Float& b) { return Bool(a.sym().sym_ne(b.sym())); }
Bool operator<(const Float& a, const Float& b) { return Bool(a.sym().sym_lt(b.sym())); }
Bool operator<=(const Float& a, const Float& b) { return Bool(a.sym().sym_le(b.sym())); }
Bool operator>(const Float& a, const Float& b) { return Bool(a.sym().sym_gt(b.sym())); }
Bool operator>=(const Float& a, const Float& b) { return Bool(a.sym().sym_ge(b.sym())); }

size_t position(const Int& index, size_t length) {
  const int64_t at = index.concrete(), count = static_cast<int64_t>(length);
  if (at < -count || at >= count) throw ValueError(c10::str("index ", at, " is out of range for a list of ", length));
  return at < 0 ? at + count : at;
}

void check_length(__int128 length) {
  if (length > kMaxListLength) throw ValueError(c10::str("a list may have ", kMaxListLength, " items at most"));
}

Ints as_ints(c10::SymIntArrayRef sizes) {
  Ints result;
  for (const c10::SymInt& size : sizes) result.append(Int(size));
  return result;
}

c10::DimVector concrete(const Ints& sizes) {
  c10::DimVector result;
  for (const Int& size : sizes) result.push_back(size.concrete());
  return result;
}

std::string dtype_name(Dtype dtype) { return std::string(c10::getDtypeNames(dtype).first); }

}  // namespace opgen
