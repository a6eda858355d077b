op: host_rows(Tensor lengths, Tensor x, Tensor bias, str way="list") -> Tensor
dtypes: {T: [float16, bfloat16, float32], I: [int32, int64]}
inputs:
  lengths: I[B]
  x: T[B, H]
  bias: T[H]
host: [lengths]
requires:
  - way in ["list", "copy", "constant", "python", "golden"]
outputs:
  y: T[B, H]
golden: return x * lengths[:, None] + bias
backward:
  x: host_rows(lengths, y.grad, torch.zeros_like(bias), way)
  bias: (y.grad * torch.ones_like(lengths)[:, None]).sum(0)  # a host tensor meets one on the NPU
npu:
  - when: way == "list"
    aclnn: aclnnHostRows(x, bias, lengths.tolist(), max([0, *lengths.tolist()]), y)
  - when: way == "copy"
    aclnn: aclnnDeviceRows(x, bias, lengths.npu(), y)
  - when: way == "constant"
    aclop: HostRows(x, bias, lengths)
  - when: way == "python"
    python: scale_rows(lengths, x, bias)
    source: kernels/host.py
  - golden
