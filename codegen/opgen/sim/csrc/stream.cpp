// CANN's streams and events. The chip works in the order of arrival, so only an external event makes a stream wait.
#include "stream.h"

#include <algorithm>
#include <chrono>

namespace sim {
namespace {

struct Event {
  // How often it has been recorded, and how many of those records a stream has reached.
  uint64_t recorded = 0, reached = 0;
  uint64_t ticket = 0;
  std::atomic<uint64_t> nanoseconds = 0;
  // Where its last record was captured.
  const Graph* capture = nullptr;
  Progress progress = {};
};

// A handle points at one of these, since a stream or a graph may outlive it.
using SharedEvent = std::shared_ptr<Event>;

std::vector<Stream*>& streams = *new std::vector<Stream*>;
// torch_npu makes an external event of a word of device memory. This is what streams have written to each.
auto& signals = *new std::map<const void*, uint64_t>;

SharedEvent event_of(aclrtEvent handle) { return *static_cast<SharedEvent*>(handle); }

void add(Stream& stream, std::function<bool()> start) {
  add_step(stream, std::make_shared<Step>(Step{std::move(start)}));
}

// A step that starts may set an event for which another stream waits.
void start_held_steps() {
  for (bool has_started = true; has_started;) {
    has_started = false;
    for (Stream* stream : streams) {
      auto waiting = stream->held.begin();
      while (waiting != stream->held.end() && (*waiting)->start()) ++waiting;
      has_started |= waiting != stream->held.begin();
      stream->held.erase(stream->held.begin(), waiting);
    }
  }
}

Graph* capture_of(const Event& event) {
  for (const Stream* stream : streams) {
    if (event.capture && stream->capture == event.capture && event.progress.contains(stream)) return stream->capture;
  }
  return nullptr;
}

aclError refuse_in_capture(aclError code) {
  return fail("nothing may wait for the device during graph capture, as .cpu(), .item() and .npu() do", code);
}

aclError refuse_endless_wait() {
  for (Stream* stream : streams) stream->held.clear();
  return fail("this would wait for ever: a stream waits for an external event that has not been recorded");
}

aclError synchronize(const std::function<bool(const Stream&)>& is_meant) {
  {
    std::lock_guard lock(streams_mutex);
    if (is_any_capturing(is_meant)) return refuse_in_capture(ACL_ERROR_RT_STREAM_CAPTURED);
    for (const Stream* stream : streams) {
      if (is_meant(*stream) && !stream->held.empty()) return refuse_endless_wait();
    }
  }
  return wait(ticket());
}

aclError query(aclrtEvent handle, bool& is_complete) {
  std::lock_guard lock(streams_mutex);
  const SharedEvent event = event_of(handle);
  is_complete = event->reached >= event->recorded && is_done(event->ticket);
  return capture_of(*event) ? refuse_in_capture(ACL_ERROR_RT_EVENT_CAPTURED) : ACL_SUCCESS;
}

// A stream joins a capture by waiting for one of its events.
aclError follow(Stream& stream, const Event& event, Graph& graph) {
  if (!stream.capture) {
    stream.capture = &graph;
    graph.streams.push_back(&stream);
  }
  if (stream.capture != &graph) {
    return fail_later("a stream that one graph captures waits for an event of another");
  }
  for (const auto& [other, count] : event.progress) stream.progress[other] = std::max(stream.progress[other], count);
  return ACL_SUCCESS;
}

Stream* create_stream() {
  std::lock_guard lock(streams_mutex);
  return streams.emplace_back(new Stream{device_in_use(), static_cast<int>(streams.size())});
}

}  // namespace

Stream& stream_of(aclrtStream handle) {
  if (handle) return *static_cast<Stream*>(handle);
  static Stream* const default_stream = create_stream();
  return *default_stream;
}

void add_step(Stream& stream, std::shared_ptr<Step> step) {
  if (stream.task_group) stream.for_task_group.push_back(step);
  if (Graph* graph = stream.capture) {
    graph->steps.push_back(std::move(step));
    ++stream.progress[&stream];
  } else if (!stream.task_group) {
    stream.held.push_back(std::move(step));
    start_held_steps();
  }
}

bool is_any_capturing(const std::function<bool(const Stream&)>& counts) {
  return std::ranges::any_of(streams, [&](const Stream* stream) { return stream->capture && counts(*stream); });
}

void submit(aclrtStream handle, std::function<void()> work) {
  Stream& stream = stream_of(handle);
  std::lock_guard lock(streams_mutex);
  add(stream, [work = std::move(work)] {
    enqueue(work);
    return true;
  });
}

aclError launch(aclrtStream handle, std::string description, std::function<void()> before) {
  if (aclError error = check_server()) return error;
  Stream& stream = stream_of(handle);
  {
    std::lock_guard lock(streams_mutex);
    add(stream, [description = std::move(description), before = std::move(before)] {
      if (before) enqueue(before);
      enqueue_launch(description);
      return true;
    });
  }
  return keep_pace();
}

extern "C" {

// Streams. The time limits, failure modes and attributes have nothing to act on.

aclError aclrtCreateStream(aclrtStream* stream) { return answer(stream, create_stream()); }
aclError aclrtCreateStreamWithConfig(aclrtStream* stream, uint32_t, uint32_t) { return aclrtCreateStream(stream); }
aclError aclrtDestroyStream(aclrtStream) { return ACL_SUCCESS; }
aclError aclrtDestroyStreamForce(aclrtStream) { return ACL_SUCCESS; }
aclError aclrtStreamGetId(aclrtStream stream, int32_t* id) { return answer(id, stream_of(stream).id); }
aclError aclrtSetStreamFailureMode(aclrtStream, uint64_t) { return ACL_SUCCESS; }
aclError aclrtSetStreamOverflowSwitch(aclrtStream, uint32_t) { return ACL_SUCCESS; }
aclError aclrtSetStreamAttribute(aclrtStream, aclrtStreamAttr, aclrtStreamAttrValue*) { return ACL_SUCCESS; }
aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t) { return aclrtSynchronizeStream(stream); }
aclError aclrtSynchronizeDeviceWithTimeout(int32_t) { return aclrtSynchronizeDevice(); }

aclError aclrtSynchronizeStream(aclrtStream handle) {
  return synchronize([meant = &stream_of(handle)](const Stream& stream) { return &stream == meant; });
}

aclError aclrtSynchronizeDevice() {
  // The task queue's thread asks only before it frees a workspace, and freeing takes its turn anyway.
  if (!on_python_thread()) return ACL_SUCCESS;
  return synchronize([](const Stream& stream) { return stream.device == device_in_use(); });
}

aclError aclrtStreamQuery(aclrtStream handle, aclrtStreamStatus* status) {
  const Stream& stream = stream_of(handle);
  if (stream.capture) return refuse_in_capture(ACL_ERROR_RT_STREAM_CAPTURED);
  std::lock_guard lock(streams_mutex);
  const bool is_complete = stream.held.empty() && is_done(ticket());
  return answer(status, is_complete ? ACL_STREAM_STATUS_COMPLETE : ACL_STREAM_STATUS_NOT_READY);
}

// Events

aclError aclrtCreateEventWithFlag(aclrtEvent* event, uint32_t) { return answer(event, new SharedEvent(new Event)); }
aclError aclrtCreateEventExWithFlag(aclrtEvent* event, uint32_t flag) { return aclrtCreateEventWithFlag(event, flag); }

aclError aclrtDestroyEvent(aclrtEvent event) {
  delete static_cast<SharedEvent*>(event);
  return ACL_SUCCESS;
}

aclError aclrtRecordEvent(aclrtEvent handle, aclrtStream on) {
  Stream& stream = stream_of(on);
  const SharedEvent event = event_of(handle);
  std::lock_guard lock(streams_mutex);
  event->capture = stream.capture;
  if (event->capture) {
    stream.progress.try_emplace(&stream);
    event->progress = stream.progress;
    return ACL_SUCCESS;
  }
  add(stream, [event, record = ++event->recorded] {
    enqueue([event] {
      event->nanoseconds = std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
    });
    event->ticket = ticket();
    event->reached = std::max(event->reached, record);
    return true;
  });
  return ACL_SUCCESS;
}

aclError aclrtStreamWaitEvent(aclrtStream on, aclrtEvent handle) {
  Stream& stream = stream_of(on);
  const SharedEvent event = event_of(handle);
  std::lock_guard lock(streams_mutex);
  if (Graph* graph = capture_of(*event)) return follow(stream, *event, *graph);
  if (event->reached < event->recorded) {
    add(stream, [event, record = event->recorded] { return event->reached >= record; });
  }
  return ACL_SUCCESS;
}

aclError aclrtResetEvent(aclrtEvent, aclrtStream) { return ACL_SUCCESS; }

aclError aclrtValueWrite(void* address, uint64_t value, uint32_t, aclrtStream on) {
  Stream& stream = stream_of(on);
  std::lock_guard lock(streams_mutex);
  add(stream, [=] {
    signals[address] = value;
    return true;
  });
  return ACL_SUCCESS;
}

aclError aclrtValueWait(void* address, uint64_t value, uint32_t comparison, aclrtStream on) {
  if (comparison != ACL_STREAM_WAIT_VALUE_EQ) return fail_unmodelled("aclrtValueWait for other than an equal value");
  Stream& stream = stream_of(on);
  std::lock_guard lock(streams_mutex);
  add(stream, [=] { return signals[address] == value; });
  return ACL_SUCCESS;
}

aclError aclrtSynchronizeEvent(aclrtEvent handle) {
  const SharedEvent event = event_of(handle);
  std::unique_lock lock(streams_mutex);
  if (capture_of(*event)) return refuse_in_capture(ACL_ERROR_RT_EVENT_CAPTURED);
  if (event->reached < event->recorded) return refuse_endless_wait();
  const uint64_t awaited = event->ticket;
  lock.unlock();
  return wait(awaited);
}

aclError aclrtQueryEventStatus(aclrtEvent event, aclrtEventRecordedStatus* status) {
  bool is_complete;
  if (aclError error = query(event, is_complete)) return error;
  return answer(status, is_complete ? ACL_EVENT_RECORDED_STATUS_COMPLETE : ACL_EVENT_RECORDED_STATUS_NOT_READY);
}

aclError aclrtQueryEventWaitStatus(aclrtEvent event, aclrtEventWaitStatus* status) {
  bool is_complete;
  if (aclError error = query(event, is_complete)) return error;
  return answer(status, is_complete ? ACL_EVENT_WAIT_STATUS_COMPLETE : ACL_EVENT_WAIT_STATUS_NOT_READY);
}

aclError aclrtEventElapsedTime(float* milliseconds, aclrtEvent start, aclrtEvent end) {
  return answer(milliseconds, static_cast<int64_t>(event_of(end)->nanoseconds - event_of(start)->nanoseconds) / 1e6f);
}

// What tasks.py calls.

int opgen_sim_must_defer(aclrtStream handle) {
  const Stream& stream = stream_of(handle);
  std::lock_guard lock(streams_mutex);
  return stream.task_group || !stream.held.empty() || is_any_capturing([](const Stream&) { return true; });
}

aclError opgen_sim_launch(aclrtStream stream, const char* description) { return launch(stream, description); }
}

}  // namespace sim
