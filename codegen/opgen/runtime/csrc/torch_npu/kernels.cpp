// Finding an aclnn kernel: in the custom op packages that the environment names now, or wherever torch_npu looks.
#include <dlfcn.h>
#include <op_plugin/utils/op_api_common_base.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <sstream>

#include "opgen/npu_backend.h"

namespace opgen::backend {
namespace {

constexpr const char* kCustomLibrary = "/op_api/lib/libcust_opapi.so";

// torch_npu reads this variable once, as it loads. A package may add its own kernels to it later.
std::vector<std::string> custom_libraries() {
  std::vector<std::string> libraries;
  std::istringstream folders(custom_op_path());
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (!folder.empty()) libraries.push_back(folder + kCustomLibrary);
  }
  return libraries;
}

std::vector<std::string> vendors_libraries() {
  std::vector<std::string> libraries;
  std::error_code no_such_folder;
  if (const char* opp = std::getenv("ASCEND_OPP_PATH")) {
    for (const auto& vendor : std::filesystem::directory_iterator(opp + std::string("/vendors"), no_such_folder)) {
      libraries.push_back(vendor.path().string() + kCustomLibrary);
    }
  }
  return libraries;
}

// The library's handle, or else why it was not loaded. Neither, if there is no such file.
std::pair<void*, std::string> load(const std::string& library) {
  struct stat file;
  if (stat(library.c_str(), &file) != 0) return {};
  // As in torch_npu, only a file of this user or of root is trusted.
  if (file.st_uid != getuid() && file.st_uid != 0) return {nullptr, library + " is skipped, since another user owns it"};
  void* handle = dlopen(library.c_str(), RTLD_LAZY);
  return {handle, handle ? "" : c10::str(library, " cannot be loaded: ", dlerror())};
}

}  // namespace

const char* custom_op_path() {
  const char* path = std::getenv("ASCEND_CUSTOM_OPP_PATH");
  return path ? path : "";
}

void* find_aclnn_function(const char* name) {
  for (const std::string& library : custom_libraries()) {
    void* handle = load(library).first;
    // `dlsym` would also find a built-in kernel, in a library that this one needs.
    Dl_info found;
    void* function = handle ? dlsym(handle, name) : nullptr;
    std::error_code ignored;
    if (function && dladdr(function, &found) && std::filesystem::equivalent(found.dli_fname, library, ignored)) {
      return function;
    }
  }
  return GetOpApiFuncAddr(name);
}

std::string unusable_kernel_libraries() {
  std::string text;
  for (const auto& libraries : {custom_libraries(), vendors_libraries()}) {
    for (const std::string& library : libraries) {
      if (const std::string problem = load(library).second; !problem.empty()) text += "\n  " + problem;
    }
  }
  return text;
}

}  // namespace opgen::backend
