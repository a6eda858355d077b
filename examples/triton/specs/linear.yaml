op: linear(Tensor x, Tensor weight, Tensor? bias=None) -> Tensor
doc: "`x @ weight.T + bias`, summed in float32."
dtypes: {T: [float16, bfloat16]}

inputs:
  x: T[M, K]
  weight: T[N, K]
  bias: T[N]

outputs:
  y: T[M, N]

golden: return torch.nn.functional.linear(x, weight, bias)

tolerance: allclose(rtol=1e-2 if T == bfloat16 else 1e-3, atol=1e-4)

npu:
  python: linear(x, weight, bias, y)
  source: kernels/linear.py
