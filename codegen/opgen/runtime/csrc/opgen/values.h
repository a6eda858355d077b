// The values of the expression language. Numbers stay symbolic under torch.compile, and act as Python's do.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/SymBool.h>
#include <c10/core/SymFloat.h>
#include <c10/core/SymInt.h>
#include <c10/util/FunctionRef.h>
#include <c10/util/SmallVector.h>

#include <concepts>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "opgen/ascend.h"

namespace opgen {

// An absent optional tensor is an undefined one.
using Tensor = at::Tensor;
using Scalar = c10::Scalar;
using Dtype = c10::ScalarType;
// Always views an argument or a literal, so it ends in NUL and outlives the call's checks.
using Str = std::string_view;

// An expression has no value, as when it divides by zero. The kernel adds the op's name.
struct ValueError : std::runtime_error {
  using runtime_error::runtime_error;
};

// A dim or a type variable was read in a call that does not bind it.
struct UnboundError : ValueError {
  explicit UnboundError(const char* name);
};

class Bool {
 public:
  Bool(std::same_as<bool> auto value) : sym_(value) {}
  explicit Bool(c10::SymBool value) : sym_(std::move(value)) {}

  // A branch on a symbolic condition guards on it. A rule only asserts it, through TORCH_SYM_CHECK.
  explicit operator bool() const;
  bool expect_true(const char* file, int64_t line) const;
  const c10::SymBool& sym() const { return sym_; }

 private:
  c10::SymBool sym_;
};

class Int {
 public:
  Int() = default;
  Int(std::signed_integral auto value) : sym_(value) {}
  explicit Int(c10::SymInt value) : sym_(std::move(value)) {}

  // Under torch.compile this ties the graph to the present value.
  int64_t concrete() const { return sym_.is_heap_allocated() ? guarded() : sym_.as_int_unchecked(); }
  const c10::SymInt& sym() const { return sym_; }

 private:
  int64_t guarded() const;

  c10::SymInt sym_;
};

class Float {
 public:
  Float(std::floating_point auto value) : sym_(value) {}
  explicit Float(c10::SymFloat value) : sym_(std::move(value)) {}

  double concrete() const;
  const c10::SymFloat& sym() const { return sym_; }

 private:
  c10::SymFloat sym_;
};

// Runs `step`, and says whether it came to its end. Under torch.compile it stops where it would have to know a size that
// depends on data.
bool try_without_data(c10::function_ref<void()> step);
// For a rule that branches on sizes. If one depends on data, the rule is left to the kernel, which checks it again.
Bool if_decidable(c10::function_ref<Bool()> condition);

Bool operator==(const Bool& a, const Bool& b);
Bool operator!=(const Bool& a, const Bool& b);

// Overflow is an error.
Int operator+(const Int& a, const Int& b);
Int operator-(const Int& a, const Int& b);
Int operator*(const Int& a, const Int& b);
Int operator%(const Int& a, const Int& b);
Int operator-(const Int& a);
Bool operator==(const Int& a, const Int& b);
Bool operator!=(const Int& a, const Int& b);
Bool operator<(const Int& a, const Int& b);
Bool operator<=(const Int& a, const Int& b);
Bool operator>(const Int& a, const Int& b);
Bool operator>=(const Int& a, const Int& b);

Float operator+(const Float& a, const Float& b);
Float operator-(const Float& a, const Float& b);
Float operator*(const Float& a, const Float& b);
Float operator/(const Float& a, const Float& b);
Float operator%(const Float& a, const Float& b);
Float operator-(const Float& a);
Bool operator==(const Float& a, const Float& b);
Bool operator!=(const Float& a, const Float& b);
Bool operator<(const Float& a, const Float& b);
Bool operator<=(const Float& a, const Float& b);
Bool operator>(const Float& a, const Float& b);
Bool operator>=(const Float& a, const Float& b);

// The place of `index` in a list of `length` items, counting from the end if it is negative.
size_t position(const Int& index, size_t length);
// Refuses a list that is too long to be a mistake-free one.
void check_length(__int128 length);

template <class T>
class List {
 public:
  using value_type = T;

  List() = default;
  List(std::initializer_list<T> items) : items_(items) {}

  const T& operator[](const Int& index) const { return items_[position(index, size())]; }
  operator c10::ArrayRef<T>() const { return {begin(), size()}; }
  size_t size() const { return items_.size(); }
  bool empty() const { return items_.empty(); }
  const T* begin() const { return items_.begin(); }
  const T* end() const { return items_.end(); }
  T* begin() { return items_.begin(); }
  T* end() { return items_.end(); }
  void append(T item) { items_.push_back(std::move(item)); }
  void extend(const List& more) { items_.append(more.begin(), more.end()); }

 private:
  c10::SmallVector<T, 5> items_;
};

using Ints = List<Int>;
using Tensors = List<Tensor>;

template <class T>
List<T> operator+(List<T> items, const List<T>& more) {
  items.extend(more);
  return items;
}

template <class T>
List<T> operator*(const List<T>& items, const Int& times) {
  const int64_t count = items.empty() ? 0 : times.concrete();
  check_length(static_cast<__int128>(items.size()) * count);
  List<T> result;
  for (int64_t round = 0; round < count; ++round) result.extend(items);
  return result;
}

template <class T>
Bool operator==(const List<T>& a, const List<T>& b) {
  if (a.size() != b.size()) return false;
  c10::SymBool equal(true);
  for (size_t i = 0; i < a.size(); ++i) equal = equal & Bool(a.begin()[i] == b.begin()[i]).sym();
  return Bool(equal);
}

template <class T>
Bool operator!=(const List<T>& a, const List<T>& b) {
  return Bool(~(a == b).sym());
}

// Shapes are in every op, so these are compiled once.
extern template Ints operator+(Ints, const Ints&);
extern template Ints operator*(const Ints&, const Int&);
extern template Bool operator==(const Ints&, const Ints&);

// An Int is a SymInt and nothing else, so a list of one is a list of the other.
inline c10::SymIntArrayRef as_sizes(const Ints& sizes) {
  static_assert(sizeof(Int) == sizeof(c10::SymInt) && std::is_standard_layout_v<Int>);
  return {reinterpret_cast<const c10::SymInt*>(sizes.begin()), sizes.size()};
}

Ints as_ints(c10::SymIntArrayRef sizes);
c10::DimVector concrete(const Ints& sizes);

// As Python spells it: float16.
std::string dtype_name(Dtype dtype);

}  // namespace opgen
