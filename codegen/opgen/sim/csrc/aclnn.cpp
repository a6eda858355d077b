// Two-phase kernels, and the handles that they take.
//
// Nothing checks that a caller and a spec agree on a kernel's C signature. So no pointer is trusted: one that is not
// what the signature promises becomes an error that names the kernel.
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <mutex>
#include <unordered_set>
#include <vector>

#include "json.h"
#include "kernels.h"
#include "storage.h"
#include "stream.h"

using namespace sim;
using json::Json;

namespace {

// A tensor, a scalar, an array, a list or an executor.
struct Handle {
  Json description;
  Shape shape = {};
  aclDataType dtype = ACL_DT_UNDEFINED;
  std::vector<const Handle*> members = {};
};

std::mutex& handles_mutex = *new std::mutex;
auto& handles = *new std::unordered_set<const void*>;

Handle* create(Handle handle) {
  auto* created = new Handle(std::move(handle));
  std::lock_guard lock(handles_mutex);
  handles.insert(created);
  return created;
}

const Handle* find(const void* pointer) {
  std::lock_guard lock(handles_mutex);
  return handles.contains(pointer) ? static_cast<const Handle*>(pointer) : nullptr;
}

int destroy(const void* pointer) {
  const Handle* handle = find(pointer);
  if (!handle) return pointer ? fail("a handle was destroyed twice, or never created") : ACL_SUCCESS;
  for (const Handle* member : handle->members) destroy(member);
  std::lock_guard lock(handles_mutex);
  handles.erase(handle);
  delete handle;
  return ACL_SUCCESS;
}

Json stray() { return json::object({{"stray", json::of(true)}}); }

Json describe(const void* pointer) {
  const Handle* handle = find(pointer);
  return handle ? handle->description : pointer ? stray() : Json{};
}

// Linux says EFAULT where reading the text here would crash. Nothing is opened.
bool is_readable(const char* text) { return faccessat(-1, text, F_OK, 0) == 0 || errno != EFAULT; }

Json describe(const Argument& argument) {
  switch (argument.kind) {
    case Argument::Kind::kHandle:
      return describe(argument.pointer);
    case Argument::Kind::kText: {
      auto* text = static_cast<const char*>(argument.pointer);
      return !text || find(text) ? describe(argument.pointer) : is_readable(text) ? json::of(text) : stray();
    }
    case Argument::Kind::kBool:
      return argument.integer > 1 ? json::of(argument.integer) : json::of(argument.integer == 1);
    case Argument::Kind::kInt:
      return json::of(argument.integer);
    default:
      return json::of(argument.real);
  }
}

// Adapters in C++ keep the workspace's size and the executor in variables on their stack.
bool is_local(const void* pointer) {
  thread_local const uintptr_t top = [] {
    pthread_attr_t attributes;
    void* bottom = nullptr;
    size_t size = 0;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, &bottom, &size);
    pthread_attr_destroy(&attributes);
    return reinterpret_cast<uintptr_t>(bottom) + size;
  }();
  auto address = reinterpret_cast<uintptr_t>(pointer);
  return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) < address && address < top && address % 8 == 0;
}

// One that calls through ctypes has them on the heap.
bool is_zeroed_variable(const void* pointer) {
  if (!is_local(pointer)) {
    const bool is_aligned = reinterpret_cast<uintptr_t>(pointer) % 8 == 0;
    if (!pointer || !is_aligned || find(pointer) || !is_readable(static_cast<const char*>(pointer))) return false;
  }
  uint64_t value;
  std::memcpy(&value, pointer, sizeof value);
  return value == 0;
}

bool fits_signature(std::initializer_list<Argument> arguments, uint64_t* workspace_size, void** executor) {
  // Where the caller passed too few, its two variables are taken for arguments.
  auto is_variable = [](const Argument& argument) {
    const void* pointer = argument.pointer ? argument.pointer : reinterpret_cast<void*>(argument.integer);
    return is_local(pointer) && argument.kind != Argument::Kind::kText;
  };
  return is_zeroed_variable(workspace_size) && is_zeroed_variable(executor) &&
         is_local(workspace_size) == is_local(executor) && static_cast<void*>(workspace_size) != executor &&
         std::ranges::none_of(arguments, is_variable);
}

uint64_t wanted_workspace() {
  static const uint64_t size = std::strtoull(setting("OPGEN_SIM_WORKSPACE").c_str(), nullptr, 10);
  return size;
}

// What `prepare` saw of calls that did not fit the signature, and so got no executor.
auto& misfits = *new std::deque<Json>;

Json take_misfit() {
  std::lock_guard lock(handles_mutex);
  if (misfits.empty()) return {"[]"};
  Json first = std::move(misfits.front());
  misfits.pop_front();
  return first;
}

constexpr const char* kMisfit = "the caller's arguments do not fit the C signature that the spec's launch line gives";

std::string describe_launch(const char* kernel, int device, int stream, Json arguments, const std::string& fault) {
  const Json description = json::object({
      {"kind", {"\"aclnn\""}},
      {"kernel", json::of(kernel)},
      {"device", json::of(device)},
      {"stream", json::of(stream)},
      {"arguments", arguments},
      {"error", json::of(fault.c_str())},
  });
  return description.text;
}

template <typename T>
Handle* create_array(const T* values, uint64_t count) {
  return create({idle() ? Json{} : json::of(std::span(values, count))});
}

Handle* create_list(const Handle* const* members, uint64_t count) {
  std::vector<Json> described;
  for (uint64_t i = 0; i < count && !idle(); ++i) described.push_back(describe(members[i]));
  return create({.description = json::of(described), .members = {members, members + count}});
}

// The caller deletes the array.
int hand_over(const Shape& shape, int64_t** sizes, uint64_t* rank) {
  *sizes = new int64_t[*rank = shape.size()];
  std::ranges::copy(shape, *sizes);
  return ACL_SUCCESS;
}

}  // namespace

int sim::prepare(std::initializer_list<Argument> arguments, uint64_t* workspace_size, void** executor) {
  std::vector<Json> described;
  if (!idle()) {
    for (const Argument& argument : arguments) described.push_back(describe(argument));
    // An error from here would stop the task queue, so `execute` reports it.
    if (!fits_signature(arguments, workspace_size, executor)) {
      std::lock_guard lock(handles_mutex);
      misfits.push_back(json::of(described));
      return ACL_SUCCESS;
    }
  }
  *workspace_size = wanted_workspace();
  *executor = create({json::of(described)});
  return ACL_SUCCESS;
}

int sim::execute(const char* kernel, void* workspace, uint64_t workspace_size, void* executor, void* stream) {
  const Handle* prepared = find(executor);
  Json arguments = prepared ? prepared->description : take_misfit();
  if (prepared) destroy(prepared);
  if (idle()) return ACL_SUCCESS;
  if (!stream) return fail(std::string(kernel) + " was launched without a stream");

  std::string fault;
  std::function<void()> use_workspace;
  if (!prepared) {
    fault = kMisfit;
  } else if (const auto given = std::min<uint64_t>(workspace_size, locate(workspace).room); given < wanted_workspace()) {
    fault = "the caller did not pass the workspace that the kernel asked for: it needs " +
            std::to_string(wanted_workspace()) + " bytes, but was given " + std::to_string(given);
  } else if (workspace) {
    use_workspace = [workspace] { std::memset(workspace, kPoison, wanted_workspace()); };
  }
  const Stream& on = stream_of(stream);
  return launch(stream, describe_launch(kernel, on.device, on.id, arguments, fault), use_workspace);
}

int sim::size_workspace(const char* function, std::initializer_list<Argument> arguments, uint64_t* size,
                        void** executor) {
  const bool fits = idle() || fits_signature(arguments, size, executor);
  prepare(arguments, size, executor);
  if (idle()) return ACL_SUCCESS;
  const Json described = fits ? find(*executor)->description : take_misfit();
  if (aclError error = check_server()) return error;
  enqueue_launch(describe_launch(function, device_in_use(), 0, described, fits ? "" : kMisfit));
  return keep_pace();
}

extern "C" {

Handle* aclCreateTensor(const int64_t* sizes, uint64_t rank, aclDataType dtype, const int64_t* strides, int64_t offset,
                        aclFormat format, const int64_t* storage_sizes, uint64_t storage_rank, void* data) {
  if (idle()) return create({{}, {sizes, sizes + rank}, dtype});
  Location location = locate(data);
  Json description = json::object({
      {"dtype", json::of(dtype)},
      {"shape", json::of(std::span(sizes, rank))},
      {"strides", strides ? json::of(std::span(strides, rank)) : Json{}},
      {"offset", json::of(offset)},
      {"format", json::of(format)},
      {"storage_shape", json::of(std::span(storage_sizes, storage_rank))},
      {"address", json::of(reinterpret_cast<intptr_t>(data))},
      {"room", json::of(location.room)},
      {"device", json::of(location.device)},
  });
  return create({description, {sizes, sizes + rank}, dtype});
}

Handle* aclCreateScalar(void* value, aclDataType dtype) {
  return create({json::object({{"scalar", json::of(dtype)}, {"bytes", json::hex(value, bits_of(dtype) / 8)}})});
}

Handle* aclCreateIntArray(const int64_t* values, uint64_t count) { return create_array(values, count); }
Handle* aclCreateFloatArray(const float* values, uint64_t count) { return create_array(values, count); }
Handle* aclCreateBoolArray(const bool* values, uint64_t count) { return create_array(values, count); }
Handle* aclCreateTensorList(const Handle* const* members, uint64_t count) { return create_list(members, count); }
Handle* aclCreateScalarList(const Handle* const* members, uint64_t count) { return create_list(members, count); }

int aclDestroyAclOpExecutor(const void* handle) { return destroy(handle); }
int aclDestroyTensor(const void* handle) { return destroy(handle); }
int aclDestroyScalar(const void* handle) { return destroy(handle); }
int aclDestroyIntArray(const void* handle) { return destroy(handle); }
int aclDestroyFloatArray(const void* handle) { return destroy(handle); }
int aclDestroyBoolArray(const void* handle) { return destroy(handle); }
int aclDestroyTensorList(const void* handle) { return destroy(handle); }
int aclDestroyScalarList(const void* handle) { return destroy(handle); }

int aclGetViewShape(const Handle* tensor, int64_t** sizes, uint64_t* rank) {
  return hand_over(tensor->shape, sizes, rank);
}

int aclnnNpuFormatCastCalculateSizeAndFormat(const Handle* tensor, int format, int tile_dtype, int64_t** sizes,
                                             uint64_t* rank, int* chosen_format) {
  auto storage = storage_for(tensor->shape, tensor->dtype, format, static_cast<aclDataType>(tile_dtype));
  if (!storage) {
    return fail("a cast of a " + std::to_string(tensor->shape.size()) + "-d tensor to format " +
                std::to_string(format) + " is not modelled");
  }
  *chosen_format = storage->format;
  return hand_over(storage->shape, sizes, rank);
}

// A later call that passes a variable which it never set then passes these bytes.
void opgen_sim_paint_stack(int byte) {
  char below[256 << 10];
  std::memset(below, byte, sizeof below);
  asm volatile("" : : "r"(below) : "memory");
}

size_t opgen_sim_live_handles() {
  std::lock_guard lock(handles_mutex);
  return handles.size();
}
}
