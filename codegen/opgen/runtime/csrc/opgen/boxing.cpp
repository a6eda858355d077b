#include "opgen/boxing.h"

#include <ATen/core/jit_type.h>

#include <sstream>

namespace opgen {
namespace {

// The fewest that give the number back. g++ 10 has no `std::to_chars` for it.
std::string digits(double number) {
  for (int precision = 15;; ++precision) {
    std::stringstream text;
    text.precision(precision);
    text << number;
    double again = 0;
    if (precision == 17 || (text >> again && again == number)) return text.str();
  }
}

}  // namespace

template Tensor unbox(const Value&);
template Int unbox(const Value&);
template Float unbox(const Value&);
template Scalar unbox(const Value&);
template Ints unbox(const Value&);
template Tensors unbox(const Value&);
template std::optional<Int> unbox(const Value&);
template std::optional<Float> unbox(const Value&);
template std::optional<Ints> unbox(const Value&);
template std::optional<Tensors> unbox(const Value&);
template Value box(const Tensor&);
template Value box(const Int&);
template Value box(const Float&);
template Value box(const Ints&);
template Value box(const Tensors&);

Value box_list(std::vector<Value> items) {
  c10::impl::GenericList list(c10::AnyType::get());
  for (Value& item : items) list.push_back(std::move(item));
  return list;
}

Value tagged(const char* kind, std::string text) {
  return c10::ivalue::Tuple::create(Value(kind), Value(std::move(text)));
}

std::string describe(const Value& value) {
  if (value.isTensor()) {
    const Tensor& tensor = value.toTensor();
    return tensor.defined() ? c10::str(dtype_name(tensor.scalar_type()), tensor.sym_sizes()) : "None";
  }
  if (value.isList()) {
    std::string items;
    for (const Value& item : value.toListRef()) items += (items.empty() ? "" : ", ") + describe(item);
    return "[" + items + "]";
  }
  if (value.isDouble()) return digits(value.toDouble());
  if (value.isString()) return '"' + value.toStringRef() + '"';
  return value.isTuple() ? value.toTupleRef().elements()[1].toStringRef() : c10::str(value);
}

}  // namespace opgen
