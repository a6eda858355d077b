// What is given to a stream goes to the chip's queue at once, unless a graph captures it or an event holds it back.
#pragma once

#include <acl/acl.h>

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "device.h"

namespace sim {

struct Stream;

struct Step {
  // Gives the step's work to the queue. Returns false, and does nothing, while the step has to wait for an event.
  std::function<bool()> start;
};

// Shared, since an update of a graph also changes a replay that is still waiting.
using Steps = std::vector<std::shared_ptr<Step>>;
// For each stream of a capture, the number of its steps that come before some point.
using Progress = std::map<const Stream*, size_t>;

struct Graph {
  Steps steps;
  // The capture began on the first. Empty once it has ended.
  std::vector<Stream*> streams;
  aclmdlRICaptureMode mode;
  std::vector<std::unique_ptr<Steps>> task_groups = {};
};

struct Stream {
  int device;
  int id;
  Steps held = {};
  // Read without the lock, since torch_npu asks before each launch.
  std::atomic<Graph*> capture = nullptr;
  Progress progress = {};
  // The task group that is being captured or updated, and the steps that it has got since.
  Steps* task_group = nullptr;
  Steps for_task_group = {};
};

// Guards all streams, events and graphs. Nothing waits for the chip while it holds this.
inline std::mutex& streams_mutex = *new std::mutex;

// The null handle is the default stream.
Stream& stream_of(aclrtStream handle);

// The caller of these two holds the lock.
void add_step(Stream& stream, std::shared_ptr<Step> step);
bool is_any_capturing(const std::function<bool(const Stream&)>& counts);

void submit(aclrtStream stream, std::function<void()> work);
// A kernel for the Python thread, with the work that comes just before it.
aclError launch(aclrtStream stream, std::string description, std::function<void()> before = nullptr);

// Fails if a capture forbids this thread a call that waits for a copy.
aclError check_capture_mode(const char* function);

}  // namespace sim
