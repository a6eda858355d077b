// CANN's runtime: devices, memory and options.
#include <acl/acl_op_compiler.h>

#include <atomic>
#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>

#include "stream.h"

using namespace sim;

namespace {

thread_local int current_device = -1;
std::atomic<bool> active[kDevices];
// A device's context is the address of its entry here.
int contexts[kDevices] = {0, 1};
std::atomic<int64_t> system_options[16];
std::mutex& options_mutex = *new std::mutex;
auto& compile_options = *new std::map<aclCompileOpt, std::string>{{ACL_OP_JIT_COMPILE, "disable"}};

aclError check_copy(void* to, size_t room, const void* from, size_t count, aclrtMemcpyKind kind) {
  bool to_device = kind == ACL_MEMCPY_HOST_TO_DEVICE || kind == ACL_MEMCPY_DEVICE_TO_DEVICE;
  bool from_device = kind == ACL_MEMCPY_DEVICE_TO_HOST || kind == ACL_MEMCPY_DEVICE_TO_DEVICE;
  if (count > room || (to_device && locate(to).room < count) || (from_device && locate(from).room < count)) {
    return fail("aclrtMemcpy of " + std::to_string(count) + " bytes reaches outside device memory");
  }
  return ACL_SUCCESS;
}

}  // namespace

// With the configuration that torch_npu gives to aclInit, a thread that has chosen no device gets the first.
int sim::device_in_use() { return current_device < 0 ? 0 : current_device; }

extern "C" {

aclError aclInit(const char*) { return ACL_SUCCESS; }
aclError aclFinalize() { return ACL_SUCCESS; }
void aclAppLog(aclLogLevel, const char*, const char*, uint32_t, const char*, ...) {}
const char* aclGetRecentErrMsg() { return take_message(); }
aclError aclrtPeekAtLastError(aclrtLastErrLevel) { return ACL_SUCCESS; }
aclError aclrtGetLastError(aclrtLastErrLevel) { return ACL_SUCCESS; }

// torch_npu asks only after a kernel has reported an uncorrectable memory error, as a mock of one may.
aclError aclrtGetMemUceInfo(int32_t, aclrtMemUceInfo* ranges, size_t, size_t* count) {
  ranges[0] = {};
  *count = 1;
  return ACL_SUCCESS;
}

const char* aclrtGetSocName() {
  static const std::string& name = *new std::string(setting("OPGEN_SIM_CHIP"));
  return name.c_str();
}

// Only CANN as a whole has a version. Those of the driver and the runtime would switch on what is not modelled.
aclError aclsysGetCANNVersion(aclCANNPackageName name, aclCANNPackageVersion* version) {
  if (name != ACL_PKG_NAME_CANN) return ACL_ERROR_INVALID_FILE;
  std::snprintf(version->version, sizeof version->version, "%s", setting("OPGEN_SIM_CANN").c_str());
  return ACL_SUCCESS;
}

// Devices

aclError aclrtGetDeviceCount(uint32_t* count) { return answer(count, kDevices); }
aclError aclrtResetDevice(int32_t) { return ACL_SUCCESS; }
aclError aclrtDeviceCanAccessPeer(int32_t* can, int32_t, int32_t) { return answer(can, 1); }
aclError aclrtDeviceEnablePeerAccess(int32_t, uint32_t) { return ACL_SUCCESS; }

aclError aclrtSetDevice(int32_t device) {
  if (device < 0 || device >= kDevices) {
    return fail("there is no device " + std::to_string(device) + "; the simulator has " + std::to_string(kDevices));
  }
  active[current_device = device] = true;
  return ACL_SUCCESS;
}

aclError aclrtGetDevice(int32_t* device) {
  return current_device < 0 ? ACL_ERROR_RT_CONTEXT_NULL : answer(device, current_device);
}

aclError aclrtGetCurrentContext(aclrtContext* context) {
  return current_device < 0 ? ACL_ERROR_RT_CONTEXT_NULL : answer(context, &contexts[current_device]);
}

aclError aclrtSetCurrentContext(aclrtContext context) {
  return context ? aclrtSetDevice(*static_cast<int*>(context)) : fail("aclrtSetCurrentContext got no context");
}

aclError aclrtGetPrimaryCtxState(int32_t device, uint32_t*, int32_t* is_active) {
  return answer(is_active, device >= 0 && device < kDevices && active[device]);
}

aclError aclGetDeviceCapability(uint32_t, aclDeviceInfo what, int64_t* value) {
  if (what == ACL_DEVICE_INFO_AI_CORE_NUM) return answer(value, chip.cube_cores);
  return answer(value, what == ACL_DEVICE_INFO_VECTOR_CORE_NUM ? 2 * chip.cube_cores : 0);
}

void opgen_sim_set_chip(int cube_cores, bool has_graphs) { chip = {cube_cores, has_graphs}; }

// The time limits and the overflow mode have nothing to act on.
aclError aclrtSetOpExecuteTimeOut(uint32_t) { return ACL_SUCCESS; }
aclError aclrtSetOpWaitTimeout(uint32_t) { return ACL_SUCCESS; }
aclError aclrtSetDeviceSatMode(aclrtFloatOverflowMode) { return ACL_SUCCESS; }

// Memory

aclError aclrtMalloc(void** address, size_t size, aclrtMemMallocPolicy) {
  return (*address = allocate(device_in_use(), size)) ? ACL_SUCCESS : ACL_ERROR_RT_MEMORY_ALLOCATION;
}

aclError aclrtMallocAlign32(void** address, size_t size, aclrtMemMallocPolicy policy) {
  return aclrtMalloc(address, size, policy);
}

aclError aclrtFree(void* address) {
  return !address || release(address) ? ACL_SUCCESS : fail("aclrtFree got an address that aclrtMalloc did not give");
}

aclError aclrtMallocHost(void** address, size_t size) {
  return (*address = std::malloc(size)) ? ACL_SUCCESS : ACL_ERROR_RT_MEMORY_ALLOCATION;
}

aclError aclrtFreeHost(void* address) {
  enqueue([address] { std::free(address); });
  return ACL_SUCCESS;
}

aclError aclrtGetMemInfo(aclrtMemAttr, size_t* free, size_t* total) {
  *free = kDeviceBytes - allocated(device_in_use());
  return answer(total, kDeviceBytes);
}

aclError aclrtMemcpy(void* to, size_t room, const void* from, size_t count, aclrtMemcpyKind kind) {
  if (aclError error = check_copy(to, room, from, count, kind)) return error;
  if (aclError error = check_capture_mode("aclrtMemcpy")) return error;
  if (aclError error = wait(ticket())) return error;
  std::memmove(to, from, count);
  return ACL_SUCCESS;
}

aclError aclrtMemcpyAsync(void* to, size_t room, const void* from, size_t count, aclrtMemcpyKind kind,
                          aclrtStream stream) {
  if (aclError error = check_copy(to, room, from, count, kind)) return error;
  submit(stream, [=] { std::memmove(to, from, count); });
  return ACL_SUCCESS;
}

aclError aclrtMemsetAsync(void* to, size_t room, int32_t value, size_t count, aclrtStream stream) {
  if (count > room || locate(to).room < count) return fail("aclrtMemset reaches outside device memory");
  submit(stream, [=] { std::memset(to, value, count); });
  return ACL_SUCCESS;
}

aclError aclrtMemset(void* to, size_t room, int32_t value, size_t count) {
  if (aclError error = check_capture_mode("aclrtMemset")) return error;
  return aclrtMemsetAsync(to, room, value, count, nullptr);
}

// There is no cache to prefetch into.
aclError aclrtCmoAsync(void* from, size_t count, aclrtCmoType, aclrtStream) {
  return locate(from).room < count ? fail("aclrtCmoAsync reaches outside device memory") : ACL_SUCCESS;
}

// Options are kept, and change nothing: the stand-in kernels are deterministic and need no compiler.

aclError aclrtGetSysParamOpt(aclSysParamOpt option, int64_t* value) {
  return answer(value, system_options[option % std::size(system_options)].load());
}

aclError aclrtSetSysParamOpt(aclSysParamOpt option, int64_t value) {
  return answer(&system_options[option % std::size(system_options)], value);
}

aclError aclrtCtxSetSysParamOpt(aclSysParamOpt option, int64_t value) { return aclrtSetSysParamOpt(option, value); }

aclError aclSetCompileopt(aclCompileOpt option, const char* value) {
  std::lock_guard lock(options_mutex);
  return answer(&compile_options[option], value);
}

size_t aclGetCompileoptSize(aclCompileOpt option) {
  std::lock_guard lock(options_mutex);
  return compile_options[option].size() + 1;
}

aclError aclGetCompileopt(aclCompileOpt option, char* value, size_t room) {
  std::lock_guard lock(options_mutex);
  std::snprintf(value, room, "%s", compile_options[option].c_str());
  return ACL_SUCCESS;
}
}
