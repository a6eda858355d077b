"""Hand-written adapters in a namespace of their own. As those in C++ do, they find CANN's functions with dlsym."""

import ctypes

import torch

CANN = ctypes.CDLL("libcust_opapi.so")
CANN.aclCreateTensor.restype = ctypes.c_void_p
ACL_FLOAT, ACL_FORMAT_ND = 0, 2


def longs(numbers):
    return (ctypes.c_int64 * len(numbers))(*numbers), ctypes.c_uint64(len(numbers))


def converted(value):
    if isinstance(value, int):
        return ctypes.c_int64(value)
    storage = value.untyped_storage()
    layout = longs(value.stride())[0], ctypes.c_int64(value.storage_offset()), ACL_FORMAT_ND
    memory = *longs([storage.nbytes() // value.itemsize]), ctypes.c_void_p(storage.data_ptr())
    return ctypes.c_void_p(CANN.aclCreateTensor(*longs(value.shape), ACL_FLOAT, *layout, *memory))


def launch(kernel, *arguments):
    size, executor = ctypes.c_uint64(), ctypes.c_void_p()
    CANN[f"{kernel}GetWorkspaceSize"](*map(converted, arguments), ctypes.byref(size), ctypes.byref(executor))
    workspace = torch.empty(size.value, dtype=torch.uint8, device="npu")
    stream = torch.npu.current_stream().npu_stream
    CANN[kernel](ctypes.c_void_p(workspace.data_ptr()), size, executor, ctypes.c_void_p(stream))


def gather_rows(cache):
    y = cache.new_empty(cache.shape)
    launch("aclnnGatherRows", cache, cache.stride(0), y)
    return y


library = torch.library.Library("by_hand", "DEF")
for name in ("with_stride", "with_size", "renamed"):
    library.define(f"{name}(Tensor cache) -> Tensor")
    library.impl(name, gather_rows, "PrivateUse1")
