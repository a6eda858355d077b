// The names that a spec gives: dims, type variables, `let` names and outputs. Each is a member of its op's Call.
#pragma once

#include <functional>

#include "opgen/boxing.h"

namespace opgen {

class Call;

// Joins its call's list of names, so that messages and the golden can find it.
class Name {
 public:
  Name(Call* call, const char* name);
  Name(const Name&) = delete;

  const char* name() const { return name_; }
  // Throws a ValueError if it has no value in this call.
  virtual Value for_python() const = 0;

 protected:
  ~Name() = default;

 private:
  friend class Call;
  const char* name_;
  const Name* next_;
};

// A dim's value while the inputs are matched. It is loose while only `~` entries have met it.
template <class T>
struct Binding : T {
  enum class State { kUnbound, kLoose, kExact };
  State state = State::kUnbound;
};

// `M`, or with Ints `*lead`.
template <class T>
class NamedDim final : public Binding<T>, public Name {
 public:
  NamedDim(Call* call, const char* name) : Name(call, name) {}

  // For a dim that not every call binds.
  const T& value() const {
    if (this->state == Binding<T>::State::kUnbound) throw UnboundError(name());
    return *this;
  }
  Value for_python() const override { return box(value()); }
};

extern template class NamedDim<Int>;
extern template class NamedDim<Ints>;
using Dim = NamedDim<Int>;
using Dims = NamedDim<Ints>;

// `M_i`, or with Ints `*lead_i`: a dim for each member of a list.
template <class T>
class PerMember final : public Name {
 public:
  using Name::Name;

  // The first list to have the dim gives its length.
  Int length_or(const Int& length) {
    if (!members_) members_.emplace(length.concrete());
    return static_cast<int64_t>(members_->size());
  }
  Binding<T>& of(const Int& member) { return (*members_)[member.concrete()]; }

  List<T> value() const {
    if (!members_) throw UnboundError(name());
    List<T> values;
    for (const Binding<T>& member : *members_) {
      if (member.state == Binding<T>::State::kUnbound) throw UnboundError(name());
      values.append(member);
    }
    return values;
  }
  Value for_python() const override { return box(value()); }

 private:
  std::optional<std::vector<Binding<T>>> members_;
};

class TypeVariable final : public Name {
 public:
  using Name::Name;

  operator Dtype() const;
  // Takes `dtype` if it has none yet.
  void bind(Dtype dtype) { dtype_ = dtype_.value_or(dtype); }
  const std::optional<Dtype>& if_bound() const { return dtype_; }
  Value for_python() const override;

 private:
  std::optional<Dtype> dtype_;
};

// Computed where it is used, so that a rule above that place can guard it.
template <class T>
class Let final : public Name {
 public:
  Let(Call* call, const char* name, std::function<T()> compute) : Name(call, name), compute_(std::move(compute)) {}

  T operator()() const { return compute_(); }
  Value for_python() const override { return box_for_python(compute_()); }

 private:
  std::function<T()> compute_;
};

// `seed` or `offset` of an op with `random`. Until the call draws, it is the argument of that name, or 0.
class Drawn final : public Int, public Name {
 public:
  Drawn(Call* call, const char* name, Int value = 0) : Int(std::move(value)), Name(call, name) {}

  using Int::operator=;
  Value for_python() const override { return sym(); }
};

// What a call takes from the generator, and how far it moves that.
struct Draw {
  Int& seed;
  Int& offset;
  Int advance;
};

struct TensorInfo {
  Dtype dtype;
  Ints shape;
};

// In an `.out` overload, the argument that stands for an output.
struct Into {
  size_t argument;
};

// An output or a scratch tensor. The checks declare it, and the kernel for a device then allocates it.
class NewTensors {
 public:
  // `result` is the number of the schema's return that it is, or is a member of.
  NewTensors(Call* call, const char* name, size_t result);
  NewTensors(Call* call, const char* name, Into into);
  // A scratch tensor, which its call does not know of.
  explicit NewTensors(const char* name) : name_(name) {}
  NewTensors(const NewTensors&) = delete;

  // Once for a tensor, once for each member of a list, and not at all for an output that this call does not have.
  void declare(Dtype dtype, Ints shape);
  // An argument that stands for an output is taken in place of what `make` would give.
  void allocate(c10::function_ref<Tensor(const TensorInfo&)> make);

  const char* name() const { return name_; }
  virtual bool is_list() const = 0;
  virtual c10::ArrayRef<Tensor> tensors() const = 0;
  virtual void add(Tensor tensor) = 0;

 protected:
  ~NewTensors() = default;

 private:
  friend class Call;
  const char* name_;
  std::optional<size_t> result_;
  const Value* given_ = nullptr;
  c10::SmallVector<TensorInfo, 1> infos_;
};

struct Output final : Tensor, NewTensors {
  using NewTensors::name;
  using NewTensors::NewTensors;

  bool is_list() const override { return false; }
  c10::ArrayRef<Tensor> tensors() const override { return {static_cast<const Tensor*>(this), defined() ? 1u : 0u}; }
  void add(Tensor tensor) override { static_cast<Tensor&>(*this) = std::move(tensor); }
};

struct OutputList final : Tensors, NewTensors {
  using NewTensors::NewTensors;

  bool is_list() const override { return true; }
  c10::ArrayRef<Tensor> tensors() const override { return {begin(), size()}; }
  void add(Tensor tensor) override { append(std::move(tensor)); }
};

}  // namespace opgen
