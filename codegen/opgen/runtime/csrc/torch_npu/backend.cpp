// All calls into torch_npu. They share one file, since each file that includes its headers takes long to compile.
#include <Python.h>
#include <c10/util/ScopeExit.h>
#include <c10/util/overloaded.h>
#include <op_plugin/utils/op_api_common_base.h>
#include <torch_npu/csrc/core/npu/NPUCachingAllocator.h>
#include <torch_npu/csrc/core/npu/NPUFormat.h>

#include "opgen/npu_backend.h"

namespace opgen::backend {
namespace {

namespace native = at_npu::native;

// Null for a storage that torch_npu did not make, such as that of at::from_blob.
const torch_npu::NPUStorageDesc* description_of(const Tensor& tensor) {
  const c10::StorageImpl& storage = *tensor.storage().unsafeGetStorageImpl();
  if (typeid(storage) == typeid(c10::StorageImpl)) return nullptr;
  return &static_cast<const torch_npu::NPUStorageImpl&>(storage).npu_desc_;
}

// CANN's pool for the descriptors of one launch. Some versions have none.
struct Hook {
  explicit Hook(const char* name) : function(reinterpret_cast<void (*)(void*, bool)>(GetOpApiFuncAddr(name))) {}
  void operator()() const {
    if (function) function(nullptr, false);
  }

  void (*function)(void*, bool);
};

struct Hooks {
  Hook open_pool{"InitHugeMemThreadLocal"};
  Hook close_pool{"UnInitHugeMemThreadLocal"};
  Hook release_pool{"ReleaseHugeMem"};
  Hook forget_cache_key{"UnInitPTACacheThreadLocal"};
};

const Hooks& hooks() {
  static const Hooks found;
  return found;
}

// One aclnn launch. It has a copy of all that it passes, since it may still be queued when the op returns.
class Task {
 public:
  Task(const AclnnKernel& kernel, Trampoline trampoline, c10::ArrayRef<Passed> arguments,
       c10::ArrayRef<Relabelled> relabelled)
      : kernel_(kernel), trampoline_(trampoline) {
    const auto copy = [&](const Tensor& tensor) {
      for (const auto& [other, acl_dtype] : relabelled) {
        if (other.is_same(tensor)) return CopyTypeV2(TensorWrapper{tensor, static_cast<aclDataType>(acl_dtype)});
      }
      return CopyTypeV2(tensor);
    };
    const auto hold = c10::overloaded(
        [&](const Tensor* tensor) -> Held { return copy(*tensor); },
        [&](const Tensors* tensors) -> Held {
          std::vector<TensorStructPtr> copies;
          for (const Tensor& tensor : *tensors) copies.push_back(copy(tensor));
          return copies;
        },
        [](const Scalar* scalar) -> Held { return *scalar; }, [](const Ints* items) -> Held { return plain(*items); },
        [](const List<Bool>* items) -> Held { return plain(*items); },
        [](Str text) -> Held { return std::string(text); }, [](auto number) -> Held { return slot_of(number); });
    for (const Passed& argument : arguments) held_.push_back(std::visit(hold, argument.value));
  }

  // Runs the kernel from CANN's cache of prepared launches, if that has one like this.
  bool run_cached() const {
    apply_determinism();
    if (!CheckAndInitFunc(kernel_.name.c_str())) return false;
    add_param_to_buf(kernel_.name);
    add_param_to_buf(is_deterministic_ ? deterministic_level_ + 1 : 0);
    AddCacheConfigParams(stream_, GetCacheParams());
    const auto add = c10::overloaded(
        [](const std::string& text) { add_param_to_buf(text.c_str()); },
        [](const std::vector<bool>& flags) { add_param_to_buf_v2(std::vector<int64_t>(flags.begin(), flags.end())); },
        [](const auto& value) { add_param_to_buf_v2(value); });
    for (const Held& held : held_) std::visit(add, held);
    return ExecuteCachedOp(stream_, kernel_.name.c_str(), kernel_.run);
  }

  static void run_from_caller(const std::shared_ptr<Task>& task) {
    hooks().open_pool();
    const auto close = c10::make_scope_exit([] {
      hooks().close_pool();
      hooks().forget_cache_key();
    });
    // Like every tensor, it can be freed once the launch is queued: what gets its memory next comes later in the stream.
    c10::DataPtr workspace;
    try {
      task->prepare();
      if (task->workspace_size_) workspace = c10_npu::NPUCachingAllocator::get()->allocate(task->workspace_size_);
    } catch (...) {
      // Pools are released in the order in which they were opened, so this one has to wait its turn too.
      RunAclCall(task->kernel_.name, [task] { return task->release(), 0; });
      throw;
    }
    RunAclCall(task->kernel_.name, [task, address = workspace.get()] {
      const auto release = c10::make_scope_exit([&] { task->release(); });
      InitExecSubTheadCtx(task->stream_);
      return task->checked(
          ExecuteApiFunc(task->kernel_.run, task->stream_, address, task->workspace_size_, task->executor_));
    });
  }

  static void run_from_queue(const std::shared_ptr<Task>& task) {
    RunAclCall(task->kernel_.name, [task] {
      InitExecSubTheadCtx(task->stream_);
      task->apply_determinism();
      hooks().open_pool();
      const auto release = c10::make_scope_exit([&] {
        task->release();
        hooks().close_pool();
      });
      task->prepare();
      return task->checked(ExecuteApiFuncV2(task->kernel_.run, task->stream_, task->workspace_size_, task->executor_));
    });
  }

 private:
  using Held = std::variant<Slot, TensorStructPtr, std::vector<TensorStructPtr>, Scalar, std::vector<int64_t>,
                            std::vector<bool>, std::string>;

  template <class T>
  static Slot slot_of(T value) {
    Slot slot = 0;
    if constexpr (!std::is_null_pointer_v<T>) std::memcpy(&slot, &value, sizeof value);
    return slot;
  }

  void apply_determinism() const { native::ApplyDeterministicLevel(deterministic_level_, is_deterministic_, true); }

  void prepare() {
    for (const Held& held : held_) {
      slots_.push_back(std::visit([](const auto& value) { return slot_of(ConvertTypeV2(value)); }, held));
    }
    uint64_t workspace_size = 0;
    void* executor = nullptr;
    if (const int status = trampoline_(kernel_.get_workspace_size, slots_.data(), &workspace_size, &executor)) {
      const char* why = aclGetRecentErrMsg();
      throw ValueError(c10::str(kernel_.name, " refused its arguments, with status ", status, ": ", why ? why : ""));
    }
    workspace_size_ = workspace_size;
    executor_ = static_cast<aclOpExecutor*>(executor);
  }

  int checked(int status) const {
    if (status == 0) return status;
    const char* why = aclGetRecentErrMsg();
    TORCH_CHECK(false, kernel_.name, " failed, error code is ", status, ": ", why ? why : "");
  }

  void release() {
    for (size_t index = 0; index < slots_.size(); ++index) {
      const auto destroy = [&](const auto& value) {
        using Handle = decltype(ConvertTypeV2(value));
        if constexpr (std::is_pointer_v<Handle>) Release(reinterpret_cast<Handle>(slots_[index]));
      };
      std::visit(destroy, held_[index]);
    }
    hooks().release_pool();
  }

  const AclnnKernel& kernel_;
  const Trampoline trampoline_;
  const aclrtStream stream_ = GetAclStream();
  const bool is_deterministic_ = at::globalContext().deterministicAlgorithms();
  const uint32_t deterministic_level_ = c10_npu::GetDeterministicLevel();
  c10::SmallVector<Held, 12> held_;
  c10::SmallVector<Slot, 12> slots_;
  uint64_t workspace_size_ = 0;
  aclOpExecutor* executor_ = nullptr;
};

void add_input(native::OpCommand& command, const Tensor& input) {
  if (!input.defined()) {
    command.Input();
  } else if (!input.is_cpu()) {
    command.Input(input);
  } else if (input.dim() == 0) {
    command.Input(input.item(), input.scalar_type());
  } else if (input.is_floating_point()) {
    const Tensor wide = input.to(at::kDouble).contiguous();
    command.Input(c10::ArrayRef(wide.const_data_ptr<double>(), wide.numel()), input.sizes(), input.scalar_type());
  } else {
    const Tensor wide = input.to(at::kLong).contiguous();
    command.Input<int64_t>({wide.const_data_ptr<int64_t>(), static_cast<size_t>(wide.numel())}, input.sizes(),
                           input.scalar_type());
  }
}

void add_attribute(native::OpCommand& command, const std::string& name, const Passed& passed) {
  const auto add = [&]<class T>(T value) {
    if constexpr (std::same_as<T, bool> || std::same_as<T, Dtype> || std::same_as<T, int64_t>) {
      command.Attr(name, value);
    } else if constexpr (std::floating_point<T>) {
      command.Attr(name, static_cast<float>(value));
    } else if constexpr (std::same_as<T, Str>) {
      command.Attr(name, std::string(value));
    } else if constexpr (std::same_as<T, const Ints*>) {
      command.Attr<c10::IntArrayRef>(name, concrete(*value));
    } else if constexpr (std::same_as<T, const List<Float>*>) {
      const std::vector<double> items = plain(*value);
      command.Attr<c10::ArrayRef<float>>(name, std::vector<float>(items.begin(), items.end()));
    } else if constexpr (std::same_as<T, const List<Bool>*>) {
      const std::vector<bool> items = plain(*value);
      command.Attr<c10::ArrayRef<uint8_t>>(name, std::vector<uint8_t>(items.begin(), items.end()));
    }
  };
  std::visit(add, passed.value);
}

}  // namespace

const char* soc_name() {
  const char* name = aclrtGetSocName();
  return name ? name : "without a name";
}

std::string option(const char* name) {
  // torch_npu exports its settings to Python only.
  const PyGILState_STATE state = PyGILState_Ensure();
  const auto release = c10::make_scope_exit([&] { PyGILState_Release(state); });
  static PyObject* get_option = nullptr;
  if (!get_option) {
    PyObject* module = PyImport_ImportModule("torch_npu._C");
    get_option = module ? PyObject_GetAttrString(module, "_npu_getOption") : nullptr;
    Py_XDECREF(module);
  }
  PyObject* value = get_option ? PyObject_CallFunction(get_option, "s", name) : nullptr;
  if (!value) {
    PyErr_Clear();
    throw ValueError(c10::str("torch_npu does not tell its setting ", name));
  }
  std::string text = PyBytes_Check(value) ? PyBytes_AsString(value) : "";
  Py_DECREF(value);
  return text;
}

Layout layout(const Tensor& tensor) {
  const torch_npu::NPUStorageDesc* description = description_of(tensor);
  if (!description) return {Format::ND, false};
  const aclFormat format = description->npu_format_;
  const bool is_plain = format == ACL_FORMAT_NCHW || format == ACL_FORMAT_NCDHW || format == ACL_FORMAT_NCL;
  return {is_plain ? Format::ND : static_cast<Format>(format),
          tensor.storage_offset() == 0 && tensor.is_contiguous() && tensor.sizes().equals(description->base_sizes_)};
}

Tensor empty(c10::IntArrayRef shape, Dtype dtype, Format format, bool forced) {
  const c10::TensorOptions options = at::device(c10::kPrivateUse1).dtype(dtype);
  if (format == Format::ND) return native::OpPreparation::apply_tensor_without_format(shape, options);
  return native::empty_with_format(shape, options, static_cast<int64_t>(format), forced);
}

Tensor cast_to_plain(const Tensor& tensor) {
  return empty(tensor.sizes(), tensor.scalar_type(), Format::ND, true).copy_(tensor);
}

void* find_aclnn_function(const char* name) { return GetOpApiFuncAddr(name); }

void run_aclnn(const AclnnKernel& kernel, Trampoline trampoline, c10::ArrayRef<Passed> arguments,
               c10::ArrayRef<Relabelled> relabelled) {
  const auto task = std::make_shared<Task>(kernel, trampoline, arguments, relabelled);
  // In mode 2 the queue's thread prepares the launch as well. It must not look in the cache: a hit would be queued anew.
  if (OpApiGetTaskQueueEnable() == 2) return Task::run_from_queue(task);
  if (!task->run_cached()) Task::run_from_caller(task);
}

void run_aclop(const char* name, const Tensors& inputs, Tensors& outputs, c10::ArrayRef<Attribute> attributes) {
  native::OpCommand command;
  command.Name(name);
  for (const Tensor& input : inputs) add_input(command, input);
  for (Tensor& output : outputs) command.Output(output);
  for (const auto& [attribute, passed] : attributes) add_attribute(command, attribute, passed);
  command.Run();
}

}  // namespace opgen::backend
