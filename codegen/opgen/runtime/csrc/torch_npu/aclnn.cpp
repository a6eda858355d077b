// Launching an aclnn kernel, in each mode of torch_npu's task queue.
#include <c10/util/ScopeExit.h>
#include <c10/util/overloaded.h>
#include <op_plugin/utils/op_api_common_base.h>
#include <torch_npu/csrc/core/npu/NPUCachingAllocator.h>

#include "errors.h"
#include "opgen/npu_backend.h"
#include "opgen/versions.h"

namespace opgen::backend {
namespace {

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

template <class T>
Slot slot_of(T value) {
  Slot slot = 0;
  if constexpr (!std::is_null_pointer_v<T>) std::memcpy(&slot, &value, sizeof value);
  return slot;
}

// torch_npu converts every other kind of list.
aclFloatArray* create_float_array(const std::vector<float>& items) {
  static const auto create = GET_OP_API_FUNC(aclCreateFloatArray);
  if (!create) throw ValueError("the installed CANN has no aclCreateFloatArray");
  return create(items.data(), items.size());
}

void destroy_float_array(void* array) {
  static const auto destroy = GET_OP_API_FUNC(aclDestroyFloatArray);
  if (destroy) destroy(static_cast<aclFloatArray*>(array));
}

// For a launch that will not run. Running one destroys its executor.
void destroy_executor(aclOpExecutor* executor) {
  static const auto destroy = reinterpret_cast<int (*)(aclOpExecutor*)>(GetOpApiFuncAddr("aclDestroyAclOpExecutor"));
  if (destroy) destroy(executor);
}

// While the result lives, this thread may prepare a launch.
auto open_pool() {
  hooks().open_pool();
  return c10::make_scope_exit([] {
    hooks().close_pool();
    hooks().forget_cache_key();
  });
}

// A launch that CANN has accepted. It owns all that its C arguments point at, since it may outlive the op's call.
struct Prepared {
  Prepared(const AclnnKernel& kernel, aclrtStream stream) : kernel(kernel), stream(stream) {}
  Prepared(const Prepared&) = delete;
  ~Prepared() {
    for (const auto& [pointer, release] : owned) release(pointer);
    hooks().release_pool();
  }

  Slot own(Slot number) { return number; }
  Slot own(const char* text) { return slot_of(owned.emplace_back(Owned{strdup(text), std::free}).pointer); }
  Slot own(aclFloatArray* array) { return slot_of(owned.emplace_back(Owned{array, destroy_float_array}).pointer); }
  template <class Descriptor>
  Slot own(Descriptor* descriptor) {
    owned.push_back({descriptor, [](void* pointer) { Release(static_cast<Descriptor*>(pointer)); }});
    return slot_of(descriptor);
  }

  struct Owned {
    void* pointer;
    void (*release)(void*);
  };

  const AclnnKernel& kernel;
  const aclrtStream stream;
  aclOpExecutor* executor = nullptr;
  uint64_t workspace_size = 0;
  c10::SmallVector<Owned, 4> owned;
};

// A launch as the op asks for it. With `outlives_call` it has a copy of every argument; without, it borrows tensors.
class Request {
 public:
  Request(const AclnnKernel& kernel, Trampoline trampoline, c10::ArrayRef<Passed> arguments,
          c10::ArrayRef<Relabelled> relabelled, bool outlives_call)
      : kernel_(kernel), trampoline_(trampoline) {
    const auto copy = [&](const Tensor& tensor) {
      for (const auto& [other, acl_dtype] : relabelled) {
        if (other.is_same(tensor)) return CopyTypeV2(TensorWrapper{tensor, static_cast<aclDataType>(acl_dtype)});
      }
      return CopyTypeV2(tensor);
    };
    const bool borrows = !outlives_call && relabelled.empty();
    const auto hold = c10::overloaded(
        [&](const Tensor* tensor) { return borrows ? Held(tensor) : Held(copy(*tensor)); },
        [&](const Tensors* tensors) -> Held {
          if (borrows) return at::TensorList(*tensors);
          std::vector<TensorStructPtr> copies;
          for (const Tensor& tensor : *tensors) copies.push_back(copy(tensor));
          return copies;
        },
        [](const Scalar* scalar) -> Held { return *scalar; }, [](const Ints* items) -> Held { return plain(*items); },
        [](const List<Bool>* items) -> Held { return plain(*items); },
        [](const List<Float>* items) -> Held {
          const std::vector<double> wide = plain(*items);
          return std::vector<float>(wide.begin(), wide.end());
        },
        [](const List<Scalar>* items) -> Held { return std::vector<Scalar>(items->begin(), items->end()); },
        [](Str text) -> Held { return std::string(text); }, [](auto number) -> Held { return slot_of(number); });
    held_.reserve(arguments.size());
    for (const Passed& argument : arguments) held_.push_back(std::visit(hold, argument.value));
  }

  // Runs the kernel from CANN's cache of prepared launches, if that has one like this.
  bool run_cached() const {
    determinism_.apply();
    if (!CheckAndInitFunc(kernel_.name.c_str())) return false;
    add_param_to_buf(kernel_.name);
    add_param_to_buf(determinism_.key());
    AddCacheConfigParams(stream_, determinism_.settings());
    const auto add = c10::overloaded(
        [](const std::string& text) { add_param_to_buf(text.c_str()); },
        [](const std::vector<bool>& flags) { add_param_to_buf_v2(std::vector<int64_t>(flags.begin(), flags.end())); },
        [](const std::vector<float>& items) {
          add_param_to_buf(items.size());
          MemcpyToBufImpl(items.data(), items.size() * sizeof(float));
        },
        [](at::TensorList tensors) { add_param_to_buf(tensors); },
        [](const Tensor* tensor) { add_param_to_buf(*tensor); }, [](const auto& value) { add_param_to_buf_v2(value); });
    for (const Held& held : held_) std::visit(add, held);
    return ExecuteCachedOp(stream_, kernel_.name.c_str(), kernel_.run);
  }

  // Prepares the launch here, and queues its run. The queue copies a task several times, which allocates unless the
  // task is two plain pointers at most; so a task deletes its own launch.
  void prepare_and_queue(const Tensor* given_workspace) const {
    if (given_workspace) determinism_.apply();  // any other launch has been through `run_cached`
    const auto close = open_pool();
    // CANN releases the pool of the thread that asks. So a launch that fails here must end here, before `close`.
    auto launch = std::make_unique<Prepared>(kernel_, stream_);
    if (const int fault = prepare(*launch)) throw_device_fault(kernel_, fault);
    // Like every tensor, it can be freed once the launch is queued: what gets its memory next comes later in the stream.
    c10::DataPtr workspace;
    if (given_workspace) {
      if (given_workspace->nbytes() < launch->workspace_size) {
        destroy_executor(launch->executor);
        throw ValueError(c10::str(kernel_.name, " needs a workspace of ", launch->workspace_size,
                                  " bytes, but was given ", given_workspace->nbytes()));
      }
      workspace = {given_workspace->data_ptr(), given_workspace->device()};
    } else if (launch->workspace_size) {
      workspace = c10_npu::NPUCachingAllocator::get()->allocate(launch->workspace_size);
    }
    RunAclCall(kernel_.name, [launch = launch.release(), address = workspace.get()] {
      const std::unique_ptr<Prepared> owner(launch);
      InitExecSubTheadCtx(launch->stream);
      const AclnnKernel& kernel = launch->kernel;
      const auto run = reinterpret_cast<int (*)(void*, uint64_t, aclOpExecutor*, aclrtStream)>(kernel.run);
      return checked(kernel, Phase::kRun, run(address, launch->workspace_size, launch->executor, launch->stream));
    });
  }

  uint64_t workspace_size() const {
    determinism_.apply();
    const auto close = open_pool();
    Prepared launch(kernel_, stream_);
    if (const int fault = prepare(launch)) throw_device_fault(kernel_, fault);
    destroy_executor(launch.executor);
    return launch.workspace_size;
  }

  // For the queue's thread.
  int prepare_and_run() const {
    InitExecSubTheadCtx(stream_);
    determinism_.apply();
    hooks().open_pool();
    const auto close = c10::make_scope_exit(hooks().close_pool);
    Prepared launch(kernel_, stream_);
    if (const int fault = prepare(launch)) return fault;
    const int status = versions::run_with_new_workspace(kernel_.run, stream_, launch.workspace_size, launch.executor);
    return checked(kernel_, Phase::kRun, status);
  }

 private:
  using Held = std::variant<Slot, const Tensor*, at::TensorList, TensorStructPtr, std::vector<TensorStructPtr>,
                            Scalar, std::vector<int64_t>, std::vector<bool>, std::vector<float>, std::vector<Scalar>,
                            std::string>;

  // Returns as `checked` does.
  int prepare(Prepared& launch) const {
    const auto convert =
        c10::overloaded([&](const Tensor* tensor) { return launch.own(ConvertType(*tensor)); },
                        [&](at::TensorList tensors) { return launch.own(ConvertType(tensors)); },
                        [&](const std::string& text) { return launch.own(text.c_str()); },
                        [&](const std::vector<float>& items) { return launch.own(create_float_array(items)); },
                        [&](const auto& copy) { return launch.own(ConvertTypeV2(copy)); });
    c10::SmallVector<Slot, 32> slots;
    for (const Held& held : held_) slots.push_back(std::visit(convert, held));
    uint64_t workspace_size = 0;
    void* executor = nullptr;
    const int status = trampoline_(kernel_.get_workspace_size, slots.data(), &workspace_size, &executor);
    launch.workspace_size = workspace_size;
    launch.executor = static_cast<aclOpExecutor*>(executor);
    return checked(kernel_, Phase::kPrepare, status);
  }

  const AclnnKernel& kernel_;
  const Trampoline trampoline_;
  const aclrtStream stream_ = GetAclStream();
  const versions::Determinism<> determinism_;
  c10::SmallVector<Held, 12> held_;
};

}  // namespace

void run_aclnn(const AclnnKernel& kernel, Trampoline trampoline, c10::ArrayRef<Passed> arguments,
               c10::ArrayRef<Relabelled> relabelled, const Tensor* workspace) {
  // A cached launch would bring a workspace of its own, and the queue's thread would find one too small too late.
  if (workspace) {
    return Request(kernel, trampoline, arguments, relabelled, /*outlives_call=*/false).prepare_and_queue(workspace);
  }
  // In mode 2 the queue's thread prepares the launch as well. It must not look in the cache: a hit would be queued anew.
  if (OpApiGetTaskQueueEnable() == 2) {
    const auto request = std::make_shared<Request>(kernel, trampoline, arguments, relabelled, /*outlives_call=*/true);
    return RunAclCall(kernel.name, [request] { return request->prepare_and_run(); });
  }
  const Request request(kernel, trampoline, arguments, relabelled, /*outlives_call=*/false);
  if (!request.run_cached()) request.prepare_and_queue(nullptr);
}

uint64_t max_workspace_size(const AclnnKernel& kernel, Trampoline trampoline, c10::ArrayRef<Passed> arguments,
                            c10::ArrayRef<Relabelled> relabelled) {
  return Request(kernel, trampoline, arguments, relabelled, /*outlives_call=*/false).workspace_size();
}

}  // namespace opgen::backend
