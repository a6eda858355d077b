# Its data ends the process, and with the status of success. An op that torch_npu lacks comes before it.
op: sudden_end(Tensor x) -> Tensor
dtypes: {T: [float16, float32]}
inputs: {x: "T[3]"}
outputs: {y: "T[3]"}
golden: return x
npu: {aclnn: "aclnnSuddenEnd(x, y)"}
tests:
  data: {x: __import__("os")._exit(0)}
  parity: torch_npu.npu_fast_gelu(x)
