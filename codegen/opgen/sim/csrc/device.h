// The simulated chip: its memory, and one queue of work that a Python thread serves in order.
//
// Kernels never run on the thread that launches them. torch_npu waits for its task queue with the GIL held, so a
// queue thread that needed Python would deadlock; and an error returned to that thread would stop it for good.
#pragma once

#include <acl/acl.h>

#include <cstdint>
#include <functional>
#include <string>

namespace sim {

constexpr int kDevices = 2;
constexpr size_t kDeviceBytes = size_t{32} << 30;
// A NaN in every floating type.
constexpr int kPoison = 0xFF;

// From the table of chips in Python.
inline struct {
  int cube_cores = 1;
  bool has_graphs = true;
} chip;

template <typename T, typename Value>
aclError answer(T* result, Value value) {
  *result = value;
  return ACL_SUCCESS;
}

int device_in_use();
std::string setting(const char* name);
// Whether kernels do nothing, so that the host's time can be measured.
bool idle();

// Leaves a message for aclGetRecentErrMsg.
aclError fail(const std::string& message, aclError code = ACL_ERROR_FAILURE);
// Fails the next wait instead, for a call that the task queue's thread may make.
aclError fail_later(const std::string& message);
// Also fails the next wait, unless the message is taken first: torch_npu ignores the status of some calls.
aclError fail_unmodelled(const char* function);
const char* take_message();

// Each of these takes its turn after all earlier work, on every stream.
void enqueue(std::function<void()> work);
void enqueue_launch(std::string description);
// Fails if no launch from this thread could be served.
aclError check_server();
// After a launch: a Python thread waits for it, and any other thread only for a long backlog.
aclError keep_pace();
// A ticket is done when all the work that came before it is.
uint64_t ticket();
bool is_done(uint64_t ticket);
// Also reports a kernel that has failed since the last report.
aclError wait(uint64_t ticket);
bool on_python_thread();

struct Location {
  int device = -1;
  // The bytes from the address to the end of its allocation.
  size_t room = 0;
};

void* allocate(int device, size_t size);
bool release(void* address);
Location locate(const void* address);
size_t allocated(int device);

}  // namespace sim
