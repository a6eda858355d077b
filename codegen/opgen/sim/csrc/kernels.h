// What a project's aclnn entry points call. It includes next to nothing, so that they compile in a moment.
#pragma once

#include <cstdint>
#include <initializer_list>

namespace sim {

struct Argument {
  enum class Kind { kHandle, kText, kBool, kInt, kFloat };

  Argument(const void* handle) : kind(Kind::kHandle), pointer(handle) {}
  Argument(const char* text) : kind(Kind::kText), pointer(text) {}
  Argument(uint8_t flag) : kind(Kind::kBool), integer(flag) {}
  Argument(int8_t number) : kind(Kind::kInt), integer(number) {}
  Argument(int32_t number) : kind(Kind::kInt), integer(number) {}
  Argument(int64_t number) : kind(Kind::kInt), integer(number) {}
  Argument(double number) : kind(Kind::kFloat), real(number) {}

  Kind kind;
  const void* pointer = nullptr;
  int64_t integer = 0;
  double real = 0;
};

// The two halves of every aclnn kernel.
int prepare(std::initializer_list<Argument> arguments, uint64_t* workspace_size, void** executor);
int execute(const char* kernel, void* workspace, uint64_t workspace_size, void* executor, void* stream);
// A `GetMaxWorkspaceSize`. It is reported as a launch, which no graph captures.
int size_workspace(const char* function, std::initializer_list<Argument> arguments, uint64_t* size, void** executor);

}  // namespace sim
