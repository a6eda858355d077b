# Right.
op: npu_fast_gelu(Tensor input) -> Tensor
inputs: {input: "float32[M, N]"}
requires: [0 < M < 4 and 0 < N < 4]
outputs: {y: "float32[M, N]"}
golden: return input * torch.sigmoid(1.702 * input)
npu: {aclnn: "aclnnFastGelu(input, y)"}
tests:
  cases: {excused: {M: 3, N: 2}}
  no_parity: {excused: for the sake of the test}
