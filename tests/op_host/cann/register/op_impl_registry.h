// Stands in for CANN's header of this name: only what a generated infershape calls, over plain vectors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <vector>

namespace ge {

using graphStatus = uint32_t;
constexpr graphStatus GRAPH_SUCCESS = 0;
constexpr graphStatus GRAPH_FAILED = 0xFFFFFFFF;

// The numbers are those of aclDataType.
enum DataType {
  DT_FLOAT = 0,
  DT_FLOAT16 = 1,
  DT_INT8 = 2,
  DT_INT32 = 3,
  DT_UINT8 = 4,
  DT_INT16 = 6,
  DT_UINT16 = 7,
  DT_UINT32 = 8,
  DT_INT64 = 9,
  DT_UINT64 = 10,
  DT_DOUBLE = 11,
  DT_BOOL = 12,
  DT_COMPLEX64 = 16,
  DT_COMPLEX128 = 17,
  DT_BF16 = 27,
  DT_UNDEFINED = 28,
  DT_INT4 = 29,
  DT_COMPLEX32 = 33,
  DT_HIFLOAT8 = 34,
  DT_FLOAT8_E5M2 = 35,
  DT_FLOAT8_E4M3FN = 36,
  DT_FLOAT8_E8M0 = 37,
  DT_FLOAT4_E2M1 = 40,
  DT_MAX = 63,
};

}  // namespace ge

namespace gert {

struct Shape {
  std::vector<int64_t> dims;

  size_t GetDimNum() const { return dims.size(); }
  int64_t GetDim(size_t axis) const { return dims.at(axis); }
  void SetDimNum(size_t rank) { dims.resize(rank); }
  void AppendDim(int64_t size) {
    if (dims.size() < 25) dims.push_back(size);
  }
};

template <class T>
struct TypedContinuousVector {
  T items[64];
  size_t size = 0;

  const T* GetData() const { return items; }
  size_t GetSize() const { return size; }
};

// An attribute, or the values of an input. Only the member of its type is filled.
struct Value {
  std::string type;
  std::string text;
  TypedContinuousVector<int64_t> ints;
  TypedContinuousVector<float> floats;
  TypedContinuousVector<bool> bools;

  const TypedContinuousVector<int64_t>& of(int64_t) const { return ints; }
  const TypedContinuousVector<float>& of(float) const { return floats; }
  const TypedContinuousVector<bool>& of(bool) const { return bools; }
};

struct Tensor {
  ge::DataType dtype = ge::DT_UNDEFINED;
  Shape shape;
  Value value;

  ge::DataType GetDataType() const { return dtype; }
  int64_t GetShapeSize() const { return shape.GetDim(0); }
  template <class T>
  const T* GetData() const {
    return value.type == "None" ? nullptr : value.of(T()).items;
  }
};

// Unlike CANN's, it gives null for an attribute of another type, so that such a mistake shows.
struct RuntimeAttrs {
  std::vector<Value> values;

  const int64_t* GetInt(size_t i) const { return is(i, "Int") ? values[i].ints.items : nullptr; }
  const float* GetFloat(size_t i) const { return is(i, "Float") ? values[i].floats.items : nullptr; }
  const bool* GetBool(size_t i) const { return is(i, "Bool") ? values[i].bools.items : nullptr; }
  const char* GetStr(size_t i) const { return is(i, "String") ? values[i].text.c_str() : nullptr; }
  const TypedContinuousVector<int64_t>* GetListInt(size_t i) const {
    return is(i, "ListInt") ? &values[i].ints : nullptr;
  }
  const TypedContinuousVector<float>* GetListFloat(size_t i) const {
    return is(i, "ListFloat") ? &values[i].floats : nullptr;
  }
  template <class Bools>
  const Bools* GetAttrPointer(size_t i) const {
    return is(i, "ListBool") ? &values[i].bools : nullptr;
  }
  bool is(size_t i, const char* type) const { return i < values.size() && values[i].type == type; }
};

// Where the tensors of one input or output of the def are, among all that the node has.
struct AnchorInstanceInfo {
  size_t start, count;

  size_t GetInstanceStart() const { return start; }
  size_t GetInstanceNum() const { return count; }
};

struct Node {
  std::vector<Tensor> inputs, outputs;
  std::vector<AnchorInstanceInfo> input_groups, output_groups;
  RuntimeAttrs attrs;

  const RuntimeAttrs* GetAttrs() const { return &attrs; }
  const AnchorInstanceInfo* GetIrOutputInstanceInfo(size_t group) const { return &output_groups.at(group); }

  const Tensor* GetInputDesc(size_t index) const { return index < inputs.size() ? &inputs[index] : nullptr; }
  const Tensor* GetDynamicInputDesc(size_t group, size_t member) const {
    return member < input_groups.at(group).count ? GetInputDesc(input_groups[group].start + member) : nullptr;
  }
  const Tensor* GetRequiredInputDesc(size_t group) const { return GetDynamicInputDesc(group, 0); }
  const Tensor* GetOptionalInputDesc(size_t group) const { return GetDynamicInputDesc(group, 0); }
};

struct InferShapeContext : Node {
  const Shape* GetInputShape(size_t index) const { return shape(GetInputDesc(index)); }
  const Shape* GetRequiredInputShape(size_t group) const { return shape(GetRequiredInputDesc(group)); }
  const Shape* GetOptionalInputShape(size_t group) const { return shape(GetOptionalInputDesc(group)); }
  const Shape* GetDynamicInputShape(size_t group, size_t i) const { return shape(GetDynamicInputDesc(group, i)); }
  const Tensor* GetInputTensor(size_t index) const { return GetInputDesc(index); }
  const Tensor* GetRequiredInputTensor(size_t group) const { return GetRequiredInputDesc(group); }
  const Tensor* GetOptionalInputTensor(size_t group) const { return GetOptionalInputDesc(group); }
  Shape* GetOutputShape(size_t index) { return index < outputs.size() ? &outputs[index].shape : nullptr; }

 private:
  static const Shape* shape(const Tensor* tensor) { return tensor ? &tensor->shape : nullptr; }
};

struct InferDataTypeContext : Node {
  ge::DataType GetInputDataType(size_t index) const { return dtype(GetInputDesc(index)); }
  ge::DataType GetRequiredInputDataType(size_t group) const { return dtype(GetRequiredInputDesc(group)); }
  ge::DataType GetOptionalInputDataType(size_t group) const { return dtype(GetOptionalInputDesc(group)); }
  ge::DataType GetDynamicInputDataType(size_t group, size_t i) const { return dtype(GetDynamicInputDesc(group, i)); }
  ge::graphStatus SetOutputDataType(size_t index, ge::DataType type) {
    outputs.at(index).dtype = type;
    return ge::GRAPH_SUCCESS;
  }

 private:
  static ge::DataType dtype(const Tensor* tensor) { return tensor ? tensor->dtype : ge::DT_UNDEFINED; }
};

struct Registration {
  ge::graphStatus (*infer_shape)(InferShapeContext*);
  ge::graphStatus (*infer_dtype)(InferDataTypeContext*);
  std::vector<int32_t> value_inputs;

  Registration& InferShape(decltype(infer_shape) function) { return infer_shape = function, *this; }
  Registration& InferDataType(decltype(infer_dtype) function) { return infer_dtype = function, *this; }
  Registration& InputsDataDependency(std::initializer_list<int32_t> inputs) { return value_inputs = inputs, *this; }
};

inline Registration& registration(const std::string& op_type) {
  static std::map<std::string, Registration> all;
  return all[op_type];
}

}  // namespace gert

#define IMPL_OP_INFERSHAPE(op_type) gert::Registration& registered_##op_type = gert::registration(#op_type)
