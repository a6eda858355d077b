// Runs the registered infer functions on one node for each line of its input. `nodes.py` writes and reads the lines.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <iomanip>
#include <iostream>
#include <stdexcept>
#include <utility>

#include "register/op_impl_registry.h"
// Each generated file, in a namespace of its own.
#include "infershapes.inc"

template <class T>
T read() {
  T value{};
  std::cin >> value;
  return value;
}

template <class T>
void read_items(gert::TypedContinuousVector<T>& list) {
  list.size = read<size_t>();
  for (size_t i = 0; i < list.size; ++i) list.items[i] = read<T>();
}

gert::Value read_value() {
  gert::Value value{};
  value.type = read<std::string>();
  if (value.type == "String") std::cin >> std::quoted(value.text);
  if (value.type == "Int" || value.type == "ListInt") read_items(value.ints);
  if (value.type == "Float" || value.type == "ListFloat") read_items(value.floats);
  if (value.type == "Bool" || value.type == "ListBool") read_items(value.bools);
  return value;
}

gert::Node read_node(const std::vector<int32_t>& value_inputs) {
  gert::Node node;
  for (int32_t group = 0, groups = read<int32_t>(); group < groups; ++group) {
    node.input_groups.push_back({node.inputs.size(), read<size_t>()});
    for (size_t member = 0; member < node.input_groups.back().count; ++member) {
      gert::Tensor tensor;
      tensor.dtype = static_cast<ge::DataType>(read<int>());
      tensor.shape.dims.resize(read<size_t>());
      for (int64_t& size : tensor.shape.dims) size = read<int64_t>();
      tensor.value = read_value();
      if (!std::count(value_inputs.begin(), value_inputs.end(), group)) tensor.value.type = "None";
      node.inputs.push_back(tensor);
    }
  }
  for (size_t count = read<size_t>(); count > 0; --count) node.attrs.values.push_back(read_value());
  for (size_t groups = read<size_t>(); groups > 0; --groups) {
    node.output_groups.push_back({node.outputs.size(), read<size_t>()});
    node.outputs.resize(node.outputs.size() + node.output_groups.back().count);
  }
  return node;
}

int main() {
  for (std::string op_type; std::cin >> op_type;) {
    const gert::Registration& functions = gert::registration(op_type);
    gert::InferShapeContext shapes;
    gert::InferDataTypeContext dtypes;
    static_cast<gert::Node&>(shapes) = static_cast<gert::Node&>(dtypes) = read_node(functions.value_inputs);
    if (functions.infer_dtype(&dtypes) != ge::GRAPH_SUCCESS || functions.infer_shape(&shapes) != ge::GRAPH_SUCCESS) {
      std::cout << "null\n";
      continue;
    }
    std::cout << "[";
    for (size_t i = 0; i < shapes.outputs.size(); ++i) {
      std::cout << (i ? ", [" : "[") << dtypes.outputs[i].dtype;
      for (int64_t size : shapes.outputs[i].shape.dims) std::cout << ", " << size;
      std::cout << "]";
    }
    std::cout << "]\n";
  }
}
