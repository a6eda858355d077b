#include "opgen/shapes.h"

#include "opgen/versions.h"

namespace opgen {
namespace {

using Sizes = c10::SymIntArrayRef;

// torch.compile gives a symbol to no size that is 1, so this adds no guard.
bool is_one(const c10::SymInt& size) {
  return size.is_heap_allocated() ? TORCH_GUARD_OR_FALSE(size.sym_eq(1)) : size.as_int_unchecked() == 1;
}

bool equal(const c10::SymInt& a, const c10::SymInt& b) {
  if (!a.is_heap_allocated() && !b.is_heap_allocated()) return a.as_int_unchecked() == b.as_int_unchecked();
  return a.sym_eq(b).expect_true(__FILE__, __LINE__);
}

// A size that depends on data may turn out to be either.
bool one_or_equal(const c10::SymInt& a, const c10::SymInt& b) {
  if (is_one(a)) return true;
  if (!a.is_heap_allocated() || a.has_hint()) return equal(a, b);
  return (a.sym_eq(1) | a.sym_eq(b)).expect_true(__FILE__, __LINE__);
}

bool agree(Sizes sizes, Sizes wanted, bool broadcast) {
  if (broadcast ? sizes.size() > wanted.size() : sizes.size() != wanted.size()) return false;
  return std::equal(sizes.rbegin(), sizes.rend(), wanted.rbegin(), [&](const c10::SymInt& a, const c10::SymInt& b) {
    return broadcast ? one_or_equal(a, b) : equal(a, b);
  });
}

Sizes sizes_of(const Int& size) { return size.sym(); }
Sizes sizes_of(const Ints& sizes) { return as_sizes(sizes); }
void assign(Int& size, Sizes sizes) { size = Int(sizes[0]); }
void assign(Ints& target, Sizes sizes) { target = as_ints(sizes); }

template <class T>
bool broadcast_into(Binding<T>& dim, Sizes sizes) {
  const Sizes known = sizes_of(dim), shorter = sizes.size() < known.size() ? sizes : known;
  const Sizes longer = sizes.size() < known.size() ? known : sizes;
  c10::SymDimVector result(longer.begin(), longer.end());
  for (size_t axis = 0; axis < shorter.size(); ++axis) {
    c10::SymInt& size = result[result.size() - shorter.size() + axis];
    if (is_one(size)) {
      size = shorter[axis];
    } else if (!is_one(shorter[axis]) && !equal(size, shorter[axis])) {
      return false;
    }
  }
  assign(dim, result);
  return true;
}

template <class T>
bool meet(Binding<T>& dim, Sizes sizes, bool broadcast) {
  using State = typename Binding<T>::State;
  if (dim.state == State::kExact) return agree(sizes, sizes_of(dim), broadcast);
  if (dim.state == State::kLoose && broadcast) return broadcast_into(dim, sizes);
  if (dim.state == State::kLoose && !agree(sizes_of(dim), sizes, /*broadcast=*/true)) return false;
  assign(dim, sizes);
  dim.state = broadcast ? State::kLoose : State::kExact;
  return true;
}

bool solve(const Entry& entry, const c10::SymInt& size) {
  const c10::SymInt scaled = size - entry.offset;
  if (!scaled.sym_ge(0).expect_true(__FILE__, __LINE__)) return false;
  if (entry.scale == 1) return meet(*entry.dim, scaled, /*broadcast=*/false);
  return equal(scaled % entry.scale, 0) && meet(*entry.dim, scaled / entry.scale, /*broadcast=*/false);
}

bool fits(const Entry& entry, Sizes sizes) {
  if (entry.scale != 1 || entry.offset != 0) return solve(entry, sizes[0]);
  if (entry.dim) return meet(*entry.dim, sizes, entry.may_be_one);
  if (entry.dims) return meet(*entry.dims, sizes, entry.may_be_one);
  if (entry.size) return agree(sizes, sizes_of(*entry.size), entry.may_be_one);
  if (entry.sizes) return agree(sizes, sizes_of(*entry.sizes), entry.may_be_one);
  return entry.literal < 0 || agree(sizes, c10::SymInt(entry.literal), entry.may_be_one);
}

size_t axes_of(const Entry& entry) {
  if (entry.is_rest) return 0;
  return entry.dims ? entry.dims->size() : entry.sizes ? entry.sizes->size() : 1;
}

}  // namespace

bool matches(Sizes shape, std::initializer_list<Entry> entries) {
  size_t fixed = 0;
  bool has_rest = false;
  for (const Entry& entry : entries) {
    fixed += axes_of(entry);
    has_rest |= entry.is_rest;
  }
  if (has_rest ? shape.size() < fixed : shape.size() != fixed) return false;
  size_t axis = 0;
  for (const Entry& entry : entries) {
    const size_t count = entry.is_rest ? shape.size() - fixed : axes_of(entry);
    if (!fits(entry, Sizes(shape.data() + axis, count))) return false;
    axis += count;
  }
  return true;
}

}  // namespace opgen
