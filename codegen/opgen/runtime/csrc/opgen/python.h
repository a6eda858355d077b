// The built-in functions of the expression language, with Python's meanings. opgen's `expr/evaluate.py` is their twin.
#pragma once

#include <algorithm>
#include <limits>

#include "opgen/values.h"

namespace opgen::python {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

Int floordiv(const Int& a, const Int& b);
Float floordiv(const Float& a, const Float& b);
Int ceil_div(const Int& a, const Int& b);
Int pow(const Int& base, const Int& exponent);
Float pow(const Float& base, const Float& exponent);
Int abs(const Int& value);
Float abs(const Float& value);

Int min(const Ints& items);
Int max(const Ints& items);
Int sum(const Ints& items);
Int prod(const Ints& items);
Ints sorted(Ints items);
Float min(const List<Float>& items);
Float max(const List<Float>& items);
Float sum(const List<Float>& items);
Float prod(const List<Float>& items);
List<Float> sorted(List<Float> items);
Bool all(const List<Bool>& items);
Bool any(const List<Bool>& items);
Ints range(const Int& start, const Int& stop, const Int& step = 1);

Int len(Str text);
Bool in(Str part, Str text);

Ints shape(const Tensor& tensor);
Int ndim(const Tensor& tensor);
Int numel(const Tensor& tensor);
Dtype dtype(const Tensor& tensor);
// The dtype that an int argument carries: c10's number for it, or 256 plus CANN's.
Dtype dtype(const Int& code);
Int acl_dtype(Dtype dtype);
Int acl_dtype(const Int& code);

Int to_int(const Bool& value);
Int to_int(const Float& value);
Int to_int(const Scalar& value);
Float to_float(const Bool& value);
Float to_float(const Int& value);
Float to_float(const Scalar& value);
Scalar to_scalar(const Bool& value);
Scalar to_scalar(const Int& value);
Scalar to_scalar(const Float& value);
Int int8(const Int& value);
Int int32(const Int& value);
Float float32(const Float& value);

template <class T>
Int len(const List<T>& items) {
  return static_cast<int64_t>(items.size());
}

template <class T>
Bool in(const std::type_identity_t<T>& wanted, const List<T>& items) {
  c10::SymBool found(false);
  for (const T& item : items) found = found | Bool(item == wanted).sym();
  return Bool(found);
}

using Bound = std::optional<Int>;
Ints slice_indices(size_t length, const Bound& start, const Bound& stop, const Bound& step);

template <class T>
List<T> slice(const List<T>& items, const Bound& start, const Bound& stop, const Bound& step = {}) {
  List<T> result;
  for (const Int& index : slice_indices(items.size(), start, stop, step)) result.append(items[index]);
  return result;
}

// Comprehensions.

template <class T, class Function>
auto map(const List<T>& items, Function function) {
  List<std::invoke_result_t<Function, const T&>> result;
  for (const T& item : items) result.append(function(item));
  return result;
}

template <class T, class Function>
auto map(const std::optional<T>& item, Function function) {
  return item ? std::optional(function(*item)) : std::nullopt;
}

template <class T, class Condition>
List<T> filter(const List<T>& items, Condition condition) {
  List<T> result;
  for (const T& item : items) {
    if (condition(item)) result.append(item);
  }
  return result;
}

template <class T, class Function>
auto flat_map(const List<T>& items, Function function) {
  std::invoke_result_t<Function, const T&> result;
  for (const T& item : items) {
    result.extend(function(item));
    check_length(result.size());
  }
  return result;
}

}  // namespace opgen::python
