// Matching a tensor's shape against the entries of its type.
#pragma once

#include "opgen/names.h"

namespace opgen {

// One entry between a type's brackets. It only points at what it is made from, so it lives within one statement.
struct Entry {
  Entry() = default;
  Entry(std::signed_integral auto size) : literal(size) {}
  Entry(const Int& size) : size(&size) {}
  Entry(Binding<Int>& dim) : dim(&dim) {}
  Entry(const Ints& sizes) : sizes(&sizes), is_many(true) {}
  Entry(Binding<Ints>& dims) : dims(&dims), is_many(true) {}

  int64_t literal = -1;
  // The size is `scale * dim + offset`.
  int64_t scale = 1;
  int64_t offset = 0;
  const Int* size = nullptr;
  const Ints* sizes = nullptr;
  Binding<Int>* dim = nullptr;
  Binding<Ints>* dims = nullptr;
  bool is_many = false;
  bool is_rest = false;
  bool may_be_one = false;
};

// `_`
inline constexpr Entry kAnySize;

// `~B`
inline Entry or_one(Entry entry) {
  entry.may_be_one = true;
  return entry;
}

// `B + 1`, where it binds `B`
inline Entry plus(Entry entry, int64_t offset) {
  entry.offset = offset;
  return entry;
}

// `2 * H`, where it binds `H`
inline Entry times(Entry entry, int64_t scale) {
  entry.scale = scale;
  return entry;
}

// The `*` entry that takes the axes that the others leave.
inline Entry rest(Entry entry = kAnySize) {
  entry.is_many = entry.is_rest = true;
  return entry;
}

// Binds the dims that have no value yet, up to the first entry that does not fit.
bool matches(c10::SymIntArrayRef shape, std::initializer_list<Entry> entries);

}  // namespace opgen
