// The chip, and the storage of torch_npu's tensors.
#include <op_plugin/utils/op_api_common_base.h>
#include <torch_npu/csrc/core/npu/NPUFormat.h>

#include "opgen/npu_backend.h"
#include "opgen/versions.h"

namespace opgen::backend {
namespace {

namespace native = at_npu::native;

// Null for a storage that torch_npu did not make, such as that of at::from_blob.
const torch_npu::NPUStorageDesc* description_of(const Tensor& tensor) {
  const c10::StorageImpl& storage = *tensor.storage().unsafeGetStorageImpl();
  if (typeid(storage) == typeid(c10::StorageImpl)) return nullptr;
  return &static_cast<const torch_npu::NPUStorageImpl&>(storage).npu_desc_;
}

}  // namespace

const char* soc_name() {
  const char* name = aclrtGetSocName();
  return name ? name : "without a name";
}

c10::DeviceIndex current_device() { return c10_npu::current_device(); }

Format format(const Tensor& tensor) {
  const torch_npu::NPUStorageDesc* description = description_of(tensor);
  if (!description) return Format::ND;
  const aclFormat format = description->npu_format_;
  const bool is_plain = format == ACL_FORMAT_NCHW || format == ACL_FORMAT_NCDHW || format == ACL_FORMAT_NCL;
  return is_plain ? Format::ND : static_cast<Format>(format);
}

bool covers_storage(const Tensor& tensor) {
  const torch_npu::NPUStorageDesc* description = description_of(tensor);
  return description && tensor.storage_offset() == 0 && tensor.is_contiguous() &&
         tensor.sizes().equals(description->base_sizes_);
}

Tensor empty(c10::IntArrayRef shape, Dtype dtype, Format format, bool forced) {
  if (format == Format::ND) return versions::empty_plain(shape, dtype);
  const c10::TensorOptions options = at::device(c10::kPrivateUse1).dtype(dtype);
  return native::empty_with_format(shape, options, static_cast<int64_t>(format), forced);
}

Tensor format_cast(const Tensor& tensor, Format format) {
  return native::npu_format_cast(tensor, static_cast<int64_t>(format));
}

}  // namespace opgen::backend
