// The launcher: chips, formats, allocation, and the choice of a launch.
#include <fnmatch.h>

#include <mutex>

#include "opgen/npu_backend.h"
#include "opgen/python.h"

// From graph_task.h, which takes longer to compile than all of this file. It gives -1 outside a backward pass.
namespace torch::autograd {
TORCH_API int get_current_graph_task_id();
}

extern "C" {
// The index of the launch that served the last call. Tests read it from Python.
C10_EXPORT std::atomic<int> opgen_last_launch = -1;
}

namespace opgen {
namespace {

const Family* family_of(const char* soc) {
  for (const Family& family : kFamilies) {
    for (const char* pattern : family.members) {
      if (pattern && fnmatch(pattern, soc, 0) == 0) return &family;
    }
  }
  return nullptr;
}

// Null without torch_npu, without an NPU, and for a chip that opgen does not know.
const Family* find_installed() {
  static const Family* const family = backend::soc_name ? family_of(backend::soc_name()) : nullptr;
  return family;
}

const Family& installed() {
  if (const Family* family = find_installed()) return *family;
  throw ValueError(c10::str("the chip ", backend::soc_name(), " is of no family that a spec can name"));
}

std::string spell(Chips chips) {
  std::string names;
  for (const Family& family : kFamilies) {
    if (chips & family.chip) names += c10::str(names.empty() ? "" : ", ", family.name);
  }
  return names.empty() ? "no chip" : names;
}

std::string spell(Format format) {
  for (const auto& [known, name] : kFormatNames) {
    if (known == format) return name;
  }
  return c10::str("format ", static_cast<int>(format));
}

bool accepts(const TensorArgument& argument, Format format) {
  return std::ranges::find(argument.formats, format) != argument.formats.end();
}

}  // namespace

Tensor copy_in_format(const Tensor& tensor, Format format) {
  const bool is_plain = backend::format(tensor) == Format::ND;
  if (installed().has_aclop || (is_plain && format == Format::ND)) {
    return backend::empty(tensor.sizes(), tensor.scalar_type(), format, /*forced=*/true).copy_(tensor);
  }
  // Without aclops, `copy_` changes no format. A cast goes from or to the plain one, and takes a whole storage.
  Tensor plain = is_plain ? tensor : backend::format_cast(tensor, Format::ND);
  if (!backend::covers_storage(plain)) plain = copy_in_format(plain, Format::ND);
  return format == Format::ND ? plain : backend::format_cast(plain, format);
}

bool is_in_backward_pass() { return torch::autograd::get_current_graph_task_id() != -1; }

TensorArgument::TensorArgument(const char* name, const Tensor& tensor, c10::ArrayRef<Format> formats)
    // An op's tensor is a const reference to a value on the stack, which the call owns.
    : name(name), begin(const_cast<Tensor*>(&tensor)), end(begin + 1), formats(formats) {}

TensorArgument::TensorArgument(const char* name, Tensors& tensors, c10::ArrayRef<Format> formats)
    : name(name), begin(tensors.begin()), end(tensors.end()), formats(formats) {}

TensorArgument::TensorArgument(const char* name, std::optional<Tensors>& tensors, c10::ArrayRef<Format> formats)
    : name(name), formats(formats) {
  if (tensors) *this = {name, *tensors, formats};
}

bool AclnnKernel::search() {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (const char* path = backend::custom_op_path(); !is_found_ && searched_path_ != path) {
    searched_path_ = path;
    const std::string kernel = name.substr(0, name.rfind("GetMaxWorkspaceSize"));
    const bool only_sizes = kernel != name;
    get_workspace_size = only_sizes ? backend::find_aclnn_function(name.c_str()) : nullptr;
    // Few kernels can tell a maximum. Any other is asked what this call needs.
    if (!get_workspace_size) get_workspace_size = backend::find_aclnn_function((kernel + "GetWorkspaceSize").c_str());
    run = backend::find_aclnn_function(kernel.c_str());
    is_found_ = get_workspace_size && (run || only_sizes);
  }
  return is_found_;
}

Str soc_among(Chips chips, Str otherwise) {
  const Family* family = find_installed();
  return family && (family->chip & chips) ? family->name : otherwise;
}

Launcher::Launcher(Call& call, Chips chips) : call_(call) {
  if (!backend::soc_name) call.refuse("its package was loaded without torch_npu, so it runs on the CPU only");
  if (call.call_device().index() != backend::current_device()) device_guard_.reset_device(call.call_device());
  const Chips chip = installed().chip;
  const char* name = installed().name;
  if (!(chips & chip)) call.refuse(c10::str(name, " does not have this op; it runs on ", spell(chips)));
  if (call.allowed_chips() & chip) return;
  std::string given;
  for (size_t index = 0; index < call.schema_.arguments().size(); ++index) {
    const Value& value = call.arguments_[index];
    if (value.isTensor() || value.isTensorList()) {
      given += c10::str(given.empty() ? "" : ", ", call.schema_.arguments()[index].name(), " is ", describe(value));
    }
  }
  call.refuse(c10::str(name, " does not have this op for these dtypes (", given, "); with them it runs on ",
                       spell(chips & call.allowed_chips())));
}

Launcher::~Launcher() { opgen_last_launch.store(static_cast<int>(passed_over_.size()), std::memory_order_relaxed); }

void Launcher::reads(std::initializer_list<TensorArgument> arguments) {
  for (const TensorArgument& argument : arguments) {
    for (Tensor* tensor = argument.begin; tensor != argument.end; ++tensor) {
      if (tensor->defined() && needs_cast(argument, *tensor, Use::kRead)) *tensor = copy_in_format(*tensor, Format::ND);
    }
  }
}

void Launcher::writes(std::initializer_list<TensorArgument> arguments) {
  for (const TensorArgument& argument : arguments) {
    for (Tensor* tensor = argument.begin; tensor != argument.end; ++tensor) {
      if (!tensor->defined()) continue;
      if (needs_cast(argument, *tensor, Use::kWrite)) {
        *tensor = call_.copies_.emplace_front(copy_in_format(*tensor, Format::ND), *tensor).first;
      } else if (!tensor->is_contiguous() && format(*tensor) == Format::ND) {
        // Many fused kernels write to a contiguous copy of their own, and never copy it back.
        *tensor = call_.writable(*tensor);
      }
    }
  }
}

void Launcher::writes_in_place(std::initializer_list<TensorArgument> arguments) {
  for (const TensorArgument& argument : arguments) {
    for (Tensor* tensor = argument.begin; tensor != argument.end; ++tensor) {
      if (tensor->defined()) needs_cast(argument, *tensor, Use::kWriteInPlace);
    }
  }
}

bool Launcher::needs_cast(const TensorArgument& argument, const Tensor& tensor, Use use) {
  const Format format = backend::format(tensor);
  const bool is_accepted = accepts(argument, format);
  if (is_accepted && (format == Format::ND || backend::covers_storage(tensor))) return false;
  // Nobody chooses the format of a gradient. On some chips, nobody chooses that of any op's result.
  const bool is_gradient = use == Use::kRead && is_in_backward_pass();
  const bool is_chips_choice = use != Use::kWriteInPlace && installed().chooses_formats && !is_accepted;
  if ((is_gradient || is_chips_choice) && accepts(argument, Format::ND)) return true;
  if (!is_accepted) {
    std::string wanted;
    for (Format one : argument.formats) wanted += (wanted.empty() ? "" : " or ") + spell(one);
    call_.refuse(c10::str(argument.name, " must have the format ", wanted, ", but has ", spell(format),
                          "; convert it with torch_npu.npu_format_cast"));
  }
  if (!partial_name_) {
    partial_name_ = argument.name;
    partial_format_ = format;
  }
  return false;
}

void Launcher::require_written(const NewTensors& output, const Bool& condition, const char* text) const {
  for (const Tensor& tensor : output.tensors()) {
    if (tensor.numel() == 0 || static_cast<bool>(condition)) continue;
    call_.refuse(c10::str("no step of launch ", passed_over_.size() + 1, " writes ", output.name(), ", since `", text,
                          "` is false", call_.values_in(text)));
  }
}

void Launcher::require_whole_storages() const {
  if (!partial_name_) return;
  call_.refuse(c10::str(partial_name_, " has the format ", spell(partial_format_),
                        ", so it must cover its whole storage, untransposed; take the view before the format cast"));
}

void Launcher::allocate(NewTensors& tensors, Format format) { allocate(tensors, format, /*forced=*/true); }

void Launcher::allocate_if_allowed(NewTensors& tensors, Format format) { allocate(tensors, format, /*forced=*/false); }

void Launcher::allocate(NewTensors& tensors, Format format, bool forced) {
  tensors.allocate(
      [&](const TensorInfo& info) { return backend::empty(concrete(info.shape), info.dtype, format, forced); });
}

void Launcher::fill(const NewTensors& tensors, const Scalar& value) {
  for (const Tensor& tensor : tensors.tensors()) tensor.fill_(value);
}

void Launcher::fill(const NewTensors& tensors, const Tensor& source) {
  for (const Tensor& tensor : tensors.tensors()) tensor.copy_(source);
}

bool Launcher::unless(bool applies, Reason reason, const char* subject) {
  if (!applies) passed_over_.push_back({reason, subject});
  return applies;
}

bool Launcher::when(const Bool& condition, const char* text) {
  return unless(static_cast<bool>(condition), Reason::kCondition, text);
}

bool Launcher::has(AclnnKernel& kernel) { return unless(kernel.find(), Reason::kMissingKernel, kernel.name.c_str()); }

bool Launcher::has_aclop(const char* name) { return unless(installed().has_aclop, Reason::kNoAclops, name); }

void Launcher::refuse() const {
  std::string message = c10::str("no launch applies on ", soc(), ":");
  int number = 0;
  for (const auto& [reason, subject] : passed_over_) {
    message += c10::str("\n  launch ", ++number, ": ");
    switch (reason) {
      case Reason::kCondition:
        message += c10::str("`", subject, "` is false", call_.values_in(subject));
        break;
      case Reason::kMissingKernel:
        message += c10::str("the installed CANN has no ", subject);
        break;
      case Reason::kNoAclops:
        message += c10::str(subject, " is an aclop, and ", soc(), " has none");
        break;
    }
  }
  const auto lacks_kernel = [](const PassedOver& launch) { return launch.reason == Reason::kMissingKernel; };
  if (std::ranges::any_of(passed_over_, lacks_kernel)) message += backend::unusable_kernel_libraries();
  call_.refuse(message);
}

void Launcher::aclnn(AclnnKernel& kernel, Trampoline trampoline, std::initializer_list<Passed> arguments) {
  if (!has(kernel)) refuse();
  require_whole_storages();
  backend::run_aclnn(kernel, trampoline, arguments, relabelled_, workspace_);
}

void Launcher::aclop(const char* name, std::initializer_list<AclopInput> given, const Tensors& outputs,
                     std::initializer_list<Attribute> attributes) {
  if (!has_aclop(name)) refuse();
  c10::SmallVector<backend::NamedTensor, 8> inputs;
  for (const AclopInput& input : given) {
    for (size_t index = 0; index < input.tensors.size(); ++index) {
      const bool is_numbered = input.is_list && *input.name;
      inputs.push_back({is_numbered ? c10::str(input.name, index) : input.name, input.tensors[index]});
    }
  }
  // An aclop writes the whole of a storage. For a view it gets a copy, also where that view is an input.
  Tensors written;
  std::vector<std::pair<Tensor, Tensor>> copies;
  for (const Tensor& output : outputs) {
    if (!output.defined()) continue;
    if (backend::covers_storage(output)) {
      written.append(output);
      continue;
    }
    const Tensor copy = backend::empty(output.sizes(), output.scalar_type(), format(output), true).copy_(output);
    for (auto& [input_name, input] : inputs) {
      if (input.is_same(output)) input = copy;
    }
    written.append(copy);
    copies.emplace_back(copy, output);
  }
  for (const auto& [tensor, acl_dtype] : relabelled_) {
    for (auto& [input_name, input] : inputs) {
      if (input.is_same(tensor)) input = input.view(python::dtype(Int(kNpuDtypeBase + acl_dtype)));
    }
  }
  backend::run_aclop(name, inputs, written, attributes);
  for (const auto& [copy, output] : copies) output.copy_(copy);
}

Str Launcher::soc() const { return installed().name; }

Format Launcher::format(const Tensor& tensor) const { return backend::format(tensor); }

}  // namespace opgen
