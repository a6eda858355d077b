// Between the expression language's values and the dispatcher's.
#pragma once

#include <ATen/core/ivalue.h>
#include <ATen/core/stack.h>

#include "opgen/values.h"

namespace opgen {

using Value = c10::IValue;
using Stack = torch::jit::Stack;

template <class T>
inline constexpr bool kIsOptional = false;
template <class T>
inline constexpr bool kIsOptional<std::optional<T>> = true;
template <class T>
inline constexpr bool kIsList = false;
template <class T>
inline constexpr bool kIsList<List<T>> = true;

template <class T>
T unbox(const Value& value) {
  if constexpr (kIsOptional<T>) {
    return value.isNone() ? T() : T(unbox<typename T::value_type>(value));
  } else if constexpr (kIsList<T>) {
    T items;
    for (const Value& item : value.toListRef()) items.append(unbox<typename T::value_type>(item));
    return items;
  } else if constexpr (std::same_as<T, Tensor>) {
    return value.isNone() ? Tensor() : value.toTensor();
  } else if constexpr (std::same_as<T, Bool>) {
    return value.toBool();
  } else if constexpr (std::same_as<T, Int>) {
    return Int(value.toSymInt());
  } else if constexpr (std::same_as<T, Float>) {
    return Float(value.toSymFloat());
  } else if constexpr (std::same_as<T, Str>) {
    return value.toStringView();
  } else if constexpr (std::same_as<T, Value>) {
    return value;
  } else {
    return value.to<T>();
  }
}

// A list's members are left untyped: the receiver's schema gives their type.
Value box_list(std::vector<Value> items);

template <class T>
Value box(const T& value) {
  if constexpr (kIsOptional<T>) {
    return value ? box(*value) : Value();
  } else if constexpr (std::derived_from<T, Tensor>) {
    return value.defined() ? Value(static_cast<const Tensor&>(value)) : Value();
  } else if constexpr (std::derived_from<T, Int> || std::derived_from<T, Float>) {
    return value.sym();
  } else if constexpr (std::same_as<T, Bool>) {
    return static_cast<bool>(value);
  } else if constexpr (std::convertible_to<T, Str>) {
    return std::string(value);
  } else if constexpr (requires { value.begin(); }) {
    std::vector<Value> items;
    for (const auto& item : value) items.push_back(box(item));
    return box_list(std::move(items));
  } else if constexpr (std::convertible_to<T, Dtype>) {
    return static_cast<Dtype>(value);
  } else if constexpr (std::same_as<T, Format>) {
    return static_cast<int64_t>(value);
  } else {
    return value;
  }
}

// The usual ones are compiled once, and not in each op's file.
extern template Tensor unbox(const Value&);
extern template Int unbox(const Value&);
extern template Float unbox(const Value&);
extern template Scalar unbox(const Value&);
extern template Ints unbox(const Value&);
extern template Tensors unbox(const Value&);
extern template std::optional<Int> unbox(const Value&);
extern template std::optional<Float> unbox(const Value&);
extern template std::optional<Ints> unbox(const Value&);
extern template std::optional<Tensors> unbox(const Value&);
extern template Value box(const Tensor&);
extern template Value box(const Int&);
extern template Value box(const Float&);
extern template Value box(const Ints&);
extern template Value box(const Tensors&);

// The dispatcher has a dtype only as a number, and an error not at all. Python gets each as a (kind, text) pair.
Value tagged(const char* kind, std::string text);

template <class T>
Value box_for_python(const T& value) {
  if constexpr (kIsOptional<T>) {
    return value ? box_for_python(*value) : Value();
  } else if constexpr (std::same_as<T, Dtype>) {
    return tagged("dtype", dtype_name(value));
  } else if constexpr (std::same_as<T, List<Dtype>>) {
    std::vector<Value> items;
    for (Dtype item : value) items.push_back(box_for_python(item));
    return box_list(std::move(items));
  } else {
    return box(value);
  }
}

// A value in C++'s own types, for a hand-written kernel.
template <class T>
auto plain(const T& value) {
  if constexpr (kIsOptional<T>) {
    return value ? std::optional(plain(*value)) : std::nullopt;
  } else if constexpr (kIsList<T>) {
    std::vector<decltype(plain(*value.begin()))> items;
    for (const auto& item : value) items.push_back(plain(item));
    return items;
  } else if constexpr (requires { value.concrete(); }) {
    return value.concrete();
  } else if constexpr (std::same_as<T, Bool>) {
    return static_cast<bool>(value);
  } else {
    return value;
  }
}

// Calls `visit` with each tensor in a value: itself, or the members of a list. An absent one is undefined.
template <class Visitor>
void for_each_tensor(const Value& value, Visitor visit) {
  if (value.isTensor()) {
    visit(value.toTensor());
  } else if (value.isList()) {
    for (const Value& item : value.toListRef()) {
      if (item.isTensor()) {
        visit(item.toTensor());
      } else if (item.isNone()) {
        visit(Tensor());
      }
    }
  }
}

// A value as a message shows it. A tensor is its dtype and shape.
std::string describe(const Value& value);

}  // namespace opgen
