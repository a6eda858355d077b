#include "device.h"

#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <utility>

// Weak, so that the library also loads into a process that is not Python.
extern "C" {
[[gnu::weak]] int Py_IsInitialized();
[[gnu::weak]] int PyGILState_Check();
[[gnu::weak]] void* PyGILState_GetThisThreadState();
[[gnu::weak]] void* PyEval_SaveThread();
[[gnu::weak]] void PyEval_RestoreThread(void*);
}

namespace sim {
namespace {

constexpr size_t kBacklog = 64;
constexpr size_t kAlignment = 512;

struct Task {
  std::function<void()> work;
  std::string launch;
};

struct Queue {
  std::mutex mutex;
  std::condition_variable added, finished;
  // The one that is running stays in front.
  std::deque<Task> tasks;
  uint64_t done = 0;
  bool served = false;
  bool stalled = false;
  std::string fault;
};

struct Memory {
  std::mutex mutex;
  std::map<const char*, Location> blocks;
  size_t used[kDevices] = {};
};

// Never destroyed: the serving thread is still waiting when the process exits.
Queue& queue = *new Queue;
Memory& memory = *new Memory;
thread_local std::string message;
thread_local bool is_server = false;

bool python_is_running() { return Py_IsInitialized && Py_IsInitialized(); }

class WithoutGil {
 public:
  WithoutGil() : state_(python_is_running() && PyGILState_Check() ? PyEval_SaveThread() : nullptr) {}
  ~WithoutGil() {
    if (state_) PyEval_RestoreThread(state_);
  }

 private:
  void* state_;
};

void finish_task() {
  queue.tasks.pop_front();
  ++queue.done;
  queue.stalled = false;
  queue.finished.notify_all();
}

}  // namespace

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

bool idle() {
  static const bool idle = setting("OPGEN_SIM_IDLE") == "1";
  return idle;
}

bool on_python_thread() { return python_is_running() && PyGILState_GetThisThreadState(); }

aclError fail(const std::string& text, aclError code) {
  message = "opgen sim: " + text;
  return code;
}

aclError fail_later(const std::string& text) {
  std::lock_guard lock(queue.mutex);
  if (queue.fault.empty()) queue.fault = text;
  return ACL_SUCCESS;
}

aclError fail_unmodelled(const char* function) {
  const std::string text = std::string(function) + " is not modelled";
  fail_later(text);
  return fail(text);
}

const char* take_message() {
  thread_local std::string taken;
  taken = std::exchange(message, "");
  std::lock_guard lock(queue.mutex);
  if (!queue.fault.empty() && taken.ends_with(queue.fault)) queue.fault.clear();
  return taken.c_str();
}

void enqueue(std::function<void()> work) {
  std::lock_guard lock(queue.mutex);
  if (queue.tasks.empty()) return work();
  queue.tasks.push_back({std::move(work), ""});
}

void enqueue_launch(std::string description) {
  std::lock_guard lock(queue.mutex);
  queue.tasks.push_back({nullptr, std::move(description)});
  queue.added.notify_one();
}

aclError check_server() {
  if (is_server) return fail("a golden runs on the CPU, and cannot use the NPU");
  std::lock_guard lock(queue.mutex);
  if (!queue.served) return fail("kernels need opgen's start-up hook, which `python -I`, `-E` and `-S` leave out");
  return ACL_SUCCESS;
}

aclError keep_pace() {
  if (on_python_thread()) return wait(ticket());
  std::unique_lock lock(queue.mutex);
  // The wait has a limit, because the server cannot go on while the caller of this thread keeps the GIL.
  auto has_room = [] { return queue.tasks.size() <= kBacklog; };
  if (!queue.stalled) queue.stalled = !queue.finished.wait_for(lock, std::chrono::milliseconds(50), has_room);
  return ACL_SUCCESS;
}

uint64_t ticket() {
  std::lock_guard lock(queue.mutex);
  return queue.done + queue.tasks.size();
}

bool is_done(uint64_t ticket) {
  std::lock_guard lock(queue.mutex);
  return queue.done >= ticket;
}

aclError wait(uint64_t ticket) {
  if (is_server) return fail("a golden runs on the CPU, and cannot use the NPU");
  if (!is_done(ticket) && python_is_running()) {
    WithoutGil released;
    std::unique_lock lock(queue.mutex);
    queue.finished.wait(lock, [&] { return queue.done >= ticket; });
  }
  std::lock_guard lock(queue.mutex);
  return queue.fault.empty() ? ACL_SUCCESS : fail(queue.fault);
}

void* allocate(int device, size_t size) {
  if (size > kDeviceBytes - allocated(device)) return nullptr;
  auto* block = static_cast<char*>(std::aligned_alloc(kAlignment, (size / kAlignment + 1) * kAlignment));
  if (!block) return nullptr;
  std::memset(block, kPoison, size);
  std::lock_guard lock(memory.mutex);
  memory.blocks[block] = {device, size};
  memory.used[device] += size;
  return block;
}

bool release(void* address) {
  {
    std::lock_guard lock(memory.mutex);
    auto block = memory.blocks.extract(static_cast<char*>(address));
    if (!block) return false;
    memory.used[block.mapped().device] -= block.mapped().room;
  }
  enqueue([address] { std::free(address); });
  return true;
}

Location locate(const void* address) {
  auto* byte = static_cast<const char*>(address);
  std::lock_guard lock(memory.mutex);
  auto after = memory.blocks.upper_bound(byte);
  if (after == memory.blocks.begin()) return {};
  auto [start, block] = *--after;
  size_t offset = byte - start;
  return offset < block.room ? Location{block.device, block.room - offset} : Location{};
}

size_t allocated(int device) {
  std::lock_guard lock(memory.mutex);
  return memory.used[device];
}

// What server.py calls.
extern "C" {

void opgen_sim_attach() {
  std::lock_guard lock(queue.mutex);
  queue.served = true;
}

const char* opgen_sim_next_launch() {
  is_server = true;
  std::unique_lock lock(queue.mutex);
  while (true) {
    queue.added.wait(lock, [] { return !queue.tasks.empty(); });
    if (!queue.tasks.front().work) return queue.tasks.front().launch.c_str();
    queue.tasks.front().work();
    finish_task();
  }
}

void opgen_sim_finish_launch(const char* fault) {
  std::lock_guard lock(queue.mutex);
  // Later faults mostly follow from the first.
  if (queue.fault.empty()) queue.fault = fault;
  finish_task();
}
}

}  // namespace sim
