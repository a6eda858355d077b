// Single-operator launches. They all arrive at one function, and describe themselves.
#include <acl/acl_op_compiler.h>

#include <string>
#include <vector>

#include "json.h"
#include "stream.h"

using namespace sim;
using json::Json;

struct aclTensorDesc {
  aclDataType dtype;
  std::vector<int64_t> shape, storage_shape;
  aclFormat format;
  bool on_host = false;
  std::string name = {};
};

struct aclDataBuffer {
  void* data;
  size_t size;
};

struct aclopAttr {
  std::vector<Json> pairs;
};

namespace {

template <typename T>
aclError set(aclopAttr* attributes, const char* name, const T& value) {
  if (!idle()) attributes->pairs.push_back(json::of(std::vector{json::of(name), json::of(value)}));
  return ACL_SUCCESS;
}

Json describe(const aclTensorDesc& tensor, const aclDataBuffer& buffer) {
  if (tensor.dtype == ACL_DT_UNDEFINED) return {};
  Location location = locate(buffer.data);
  return json::object({
      {"dtype", json::of(tensor.dtype)},
      {"shape", json::of(tensor.shape)},
      {"format", json::of(tensor.format)},
      {"storage_shape", json::of(tensor.storage_shape)},
      {"address", json::of(reinterpret_cast<intptr_t>(buffer.data))},
      {"room", json::of(std::min(location.room, buffer.size))},
      {"device", json::of(location.device)},
      {"name", json::of(tensor.name.c_str())},
      // A host constant is gone once the launch returns.
      {"constant", tensor.on_host ? json::hex(buffer.data, buffer.size) : Json{}},
  });
}

Json describe(int count, const aclTensorDesc* const tensors[], const aclDataBuffer* const buffers[]) {
  std::vector<Json> described;
  for (int i = 0; i < count; ++i) described.push_back(describe(*tensors[i], *buffers[i]));
  return json::of(described);
}

}  // namespace

extern "C" {

aclTensorDesc* aclCreateTensorDesc(aclDataType dtype, int rank, const int64_t* sizes, aclFormat format) {
  return new aclTensorDesc{dtype, {sizes, sizes + rank}, {sizes, sizes + rank}, format};
}

void aclDestroyTensorDesc(const aclTensorDesc* tensor) { delete tensor; }
void aclSetTensorDescName(aclTensorDesc* tensor, const char* name) { tensor->name = name; }
aclDataType aclGetTensorDescType(const aclTensorDesc* tensor) { return tensor->dtype; }
aclFormat aclGetTensorDescFormat(const aclTensorDesc* tensor) { return tensor->format; }
size_t aclGetTensorDescNumDims(const aclTensorDesc* tensor) { return tensor->shape.size(); }

aclError aclGetTensorDescDimV2(const aclTensorDesc* tensor, size_t axis, int64_t* size) {
  if (axis >= tensor->shape.size()) return fail("aclGetTensorDescDimV2 got an axis that the tensor does not have");
  *size = tensor->shape[axis];
  return ACL_SUCCESS;
}

aclError aclSetTensorFormat(aclTensorDesc* tensor, aclFormat format) {
  tensor->format = format;
  return ACL_SUCCESS;
}

aclError aclSetTensorShape(aclTensorDesc* tensor, int rank, const int64_t* sizes) {
  tensor->storage_shape.assign(sizes, sizes + rank);
  return ACL_SUCCESS;
}

aclError aclSetTensorPlaceMent(aclTensorDesc* tensor, aclMemType placement) {
  tensor->on_host = placement != ACL_MEMTYPE_DEVICE;
  return ACL_SUCCESS;
}

aclDataBuffer* aclCreateDataBuffer(void* data, size_t size) { return new aclDataBuffer{data, size}; }

aclError aclDestroyDataBuffer(const aclDataBuffer* buffer) {
  delete buffer;
  return ACL_SUCCESS;
}

aclopAttr* aclopCreateAttr() { return new aclopAttr; }
void aclopDestroyAttr(const aclopAttr* attributes) { delete attributes; }
aclError aclopSetAttrBool(aclopAttr* to, const char* name, uint8_t value) { return set(to, name, value != 0); }
aclError aclopSetAttrInt(aclopAttr* to, const char* name, int64_t value) { return set(to, name, value); }
aclError aclopSetAttrFloat(aclopAttr* to, const char* name, float value) { return set(to, name, value); }
aclError aclopSetAttrString(aclopAttr* to, const char* name, const char* value) { return set(to, name, value); }
aclError aclopSetAttrDataType(aclopAttr* to, const char* name, aclDataType value) { return set(to, name, value); }

aclError aclopSetAttrListBool(aclopAttr* to, const char* name, int count, const uint8_t* values) {
  return set(to, name, std::span(reinterpret_cast<const bool*>(values), count));
}

aclError aclopSetAttrListInt(aclopAttr* to, const char* name, int count, const int64_t* values) {
  return set(to, name, std::span(values, count));
}

aclError aclopSetAttrListFloat(aclopAttr* to, const char* name, int count, const float* values) {
  return set(to, name, std::span(values, count));
}

aclError aclopSetAttrListListInt(aclopAttr* to, const char* name, int count, const int* lengths,
                                 const int64_t* const values[]) {
  std::vector<std::span<const int64_t>> lists;
  for (int i = 0; i < count; ++i) lists.emplace_back(values[i], lengths[i]);
  return set(to, name, lists);
}

aclError aclopCompileAndExecute(const char* name, int inputs, const aclTensorDesc* const input_tensors[],
                                const aclDataBuffer* const input_buffers[], int outputs,
                                const aclTensorDesc* const output_tensors[], aclDataBuffer* const output_buffers[],
                                const aclopAttr* attributes, aclopEngineType, aclopCompileType, const char*,
                                aclrtStream stream) {
  if (idle()) return ACL_SUCCESS;
  if (!stream) return fail(std::string(name) + " was launched without a stream");
  Json description = json::object({
      {"kind", {"\"aclop\""}},
      {"kernel", json::of(name)},
      {"device", json::of(stream_of(stream).device)},
      {"stream", json::of(stream_of(stream).id)},
      {"arguments", describe(inputs, input_tensors, input_buffers)},
      {"attributes", json::of(attributes ? attributes->pairs : std::vector<Json>{})},
      {"outputs", describe(outputs, output_tensors, output_buffers)},
  });
  return launch(stream, description.text);
}

aclError aclopCompileAndExecuteV2(const char* name, int inputs, aclTensorDesc* input_tensors[],
                                  aclDataBuffer* input_buffers[], int outputs, aclTensorDesc* output_tensors[],
                                  aclDataBuffer* output_buffers[], aclopAttr* attributes, aclopEngineType engine,
                                  aclopCompileType compile, const char* path, aclrtStream stream) {
  return aclopCompileAndExecute(name, inputs, input_tensors, input_buffers, outputs, output_tensors, output_buffers,
                                attributes, engine, compile, path, stream);
}
}
