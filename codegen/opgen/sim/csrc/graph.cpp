// Capturing the work of streams as a graph, replaying it, and updating its task groups.
#include <utility>

#include "stream.h"

namespace sim {
namespace {

thread_local aclmdlRICaptureMode thread_mode = ACL_MODEL_RI_CAPTURE_MODE_GLOBAL;
// The stream on which this thread began a capture that has not ended.
thread_local const Stream* own_capture = nullptr;

bool has_returned_to_origin(const Graph& graph) {
  Progress& reached = graph.streams.front()->progress;
  for (Stream* stream : graph.streams) {
    if (reached[stream] < stream->progress[stream]) return false;
  }
  return true;
}

}  // namespace

aclError check_capture_mode(const char* function) {
  const auto forbids = [](const Stream& stream) {
    const aclmdlRICaptureMode mode = stream.capture.load()->mode;
    if (mode == ACL_MODEL_RI_CAPTURE_MODE_RELAXED || thread_mode == ACL_MODEL_RI_CAPTURE_MODE_RELAXED) return false;
    return &stream == own_capture || (mode == ACL_MODEL_RI_CAPTURE_MODE_GLOBAL && thread_mode == mode);
  };
  std::lock_guard lock(streams_mutex);
  if (!is_any_capturing(forbids)) return ACL_SUCCESS;
  return fail(std::string(function) + " is not allowed during graph capture; .cpu(), .item() and .npu() call it",
              ACL_ERROR_RT_CAPTURE_MODE_NOT_SUPPORT);
}

extern "C" {

aclError aclmdlRICaptureThreadExchangeMode(aclmdlRICaptureMode* mode) {
  std::swap(*mode, thread_mode);
  return ACL_SUCCESS;
}

aclError aclmdlRICaptureGetInfo(aclrtStream stream, aclmdlRICaptureStatus* status, aclmdlRI* model) {
  Graph* graph = stream_of(stream).capture;
  if (model) *model = graph;
  return answer(status, graph ? ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE : ACL_MODEL_RI_CAPTURE_STATUS_NONE);
}

aclError aclmdlRICaptureBegin(aclrtStream handle, aclmdlRICaptureMode mode) {
  if (!chip.has_graphs) return fail("this chip has no graph capture", ACL_ERROR_RT_FEATURE_NOT_SUPPORT);
  Stream& stream = stream_of(handle);
  std::lock_guard lock(streams_mutex);
  if (stream.capture) return fail("the stream is already being captured", ACL_ERROR_RT_STREAM_CAPTURED);
  stream.capture = new Graph{{}, {&stream}, mode};
  own_capture = &stream;
  return ACL_SUCCESS;
}

aclError aclmdlRICaptureEnd(aclrtStream handle, aclmdlRI* model) {
  Stream& origin = stream_of(handle);
  std::lock_guard lock(streams_mutex);
  Graph* graph = origin.capture;
  if (!graph || graph->streams.front() != &origin) {
    return fail("no capture began on this stream", ACL_ERROR_RT_STREAM_CAPTURE_UNMATCHED);
  }
  const bool is_whole = has_returned_to_origin(*graph);
  for (Stream* stream : std::exchange(graph->streams, {})) {
    stream->capture = nullptr;
    stream->progress.clear();
    stream->task_group = nullptr;
    stream->for_task_group.clear();
  }
  own_capture = nullptr;
  if (is_whole) return answer(model, graph);
  aclmdlRIDestroy(graph);
  return fail("a stream joined the graph capture, and the capturing stream did not wait for its work",
              ACL_ERROR_RT_STREAM_UNJOINED);
}

// The graph itself stays, so that no later one has its address: torch_npu and the events know a capture by that.
aclError aclmdlRIDestroy(aclmdlRI model) {
  static_cast<Graph*>(model)->steps = Steps();
  return ACL_SUCCESS;
}

aclError aclmdlRIExecuteAsync(aclmdlRI model, aclrtStream handle) {
  Stream& stream = stream_of(handle);
  if (stream.capture) return fail("a graph cannot be replayed during graph capture", ACL_ERROR_RT_STREAM_CAPTURED);
  {
    std::lock_guard lock(streams_mutex);
    for (const auto& step : static_cast<Graph*>(model)->steps) add_step(stream, step);
  }
  return keep_pace();
}

aclError aclmdlRICaptureTaskGrpBegin(aclrtStream handle) {
  Stream& stream = stream_of(handle);
  std::lock_guard lock(streams_mutex);
  Graph* graph = stream.capture;
  if (!graph) return fail("a task group can begin only during graph capture", ACL_ERROR_RT_STREAM_NOT_CAPTURED);
  if (stream.task_group) return fail("the task group before this one has not ended");
  stream.task_group = graph->task_groups.emplace_back(new Steps).get();
  return ACL_SUCCESS;
}

aclError aclmdlRICaptureTaskGrpEnd(aclrtStream handle, aclrtTaskGrp* group) {
  Stream& stream = stream_of(handle);
  std::lock_guard lock(streams_mutex);
  if (!stream.capture || !stream.task_group) return fail("no task group has begun on this stream");
  *stream.task_group = std::exchange(stream.for_task_group, {});
  return answer(group, std::exchange(stream.task_group, nullptr));
}

aclError aclmdlRICaptureTaskUpdateBegin(aclrtStream handle, aclrtTaskGrp group) {
  Stream& stream = stream_of(handle);
  std::lock_guard lock(streams_mutex);
  if (stream.capture) return fail("a stream that is being captured cannot update", ACL_ERROR_RT_STREAM_CAPTURED);
  if (stream.task_group) return fail("the update before this one has not ended");
  stream.task_group = static_cast<Steps*>(group);
  return ACL_SUCCESS;
}

aclError aclmdlRICaptureTaskUpdateEnd(aclrtStream handle) {
  Stream& stream = stream_of(handle);
  std::lock_guard lock(streams_mutex);
  if (stream.capture || !stream.task_group) return fail("no update has begun on this stream");
  const Steps& group = *std::exchange(stream.task_group, nullptr);
  const Steps updates = std::exchange(stream.for_task_group, {});
  if (!updates.empty() && updates.size() != group.size()) {
    return fail("the update has " + std::to_string(updates.size()) + " tasks, but its task group was captured with " +
                std::to_string(group.size()));
  }
  for (size_t index = 0; index < updates.size(); ++index) *group[index] = *updates[index];
  return ACL_SUCCESS;
}
}

}  // namespace sim
