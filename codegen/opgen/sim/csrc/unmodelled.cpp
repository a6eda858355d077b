// What torch_npu links against and the simulator does not model. Each call fails by its name.
// A function that torch_npu only looks up is left out, and torch_npu itself says that it is missing.

namespace sim {
int fail_unmodelled(const char* function);  // device.h would bring the true prototypes
}

#define UNMODELLED(name) \
  extern "C" int name() { return sim::fail_unmodelled(#name); }

// Graph dumps and profiling
UNMODELLED(aclmdlFinalizeDump)
UNMODELLED(aclmdlInitDump)
UNMODELLED(aclmdlSetDump)
UNMODELLED(MsprofGetHashId)
UNMODELLED(MsprofRegisterCallback)
UNMODELLED(MsprofReportAdditionalInfo)
UNMODELLED(MsprofReportApi)
UNMODELLED(MsprofReportCompactInfo)
UNMODELLED(MsprofSysCycleTime)

// Device code
UNMODELLED(aclrtBinaryGetFunction)
UNMODELLED(aclrtBinaryLoadFromData)
UNMODELLED(aclrtGetFunctionAddr)
UNMODELLED(aclrtProcessReport)
UNMODELLED(rtDevBinaryRegister)
UNMODELLED(rtFunctionRegister)
UNMODELLED(rtGetC2cCtrlAddr)
UNMODELLED(rtKernelLaunch)

// Virtual and shared memory
UNMODELLED(aclrtDeviceGetBareTgid)
UNMODELLED(aclrtFreePhysical)
UNMODELLED(aclrtMallocPhysical)
UNMODELLED(aclrtMapMem)
UNMODELLED(aclrtMemExportToShareableHandle)
UNMODELLED(aclrtMemImportFromShareableHandle)
UNMODELLED(aclrtMemSetPidToShareableHandle)
UNMODELLED(aclrtReleaseMemAddress)
UNMODELLED(aclrtReserveMemAddress)
UNMODELLED(aclrtUnmapMem)
