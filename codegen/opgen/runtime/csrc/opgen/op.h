// All that an op's generated file needs. It is precompiled, and leaves out torch_npu's and autograd's headers.
#pragma once

#include "opgen/autocast.h"
#include "opgen/bridge.h"
#include "opgen/call.h"
#include "opgen/dispatch.h"
#include "opgen/formula.h"
#include "opgen/host.h"
#include "opgen/npu.h"
#include "opgen/python.h"
#include "opgen/steps.h"

namespace op = opgen;
namespace py = opgen::python;
