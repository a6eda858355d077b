op: >-
  npu_swiglu_quant(Tensor x, *, Tensor? smooth_scales=None, Tensor? offsets=None, Tensor? group_index=None,
  bool activate_left=False, int quant_mode=0, int group_list_type=0, ScalarType? dst_type=None) -> (Tensor, Tensor)
doc: |
  SwiGLU, smoothed per expert and rounded to int8, or to int4 packed two to a byte. `quant_mode` 0 adds `offsets` and
  leaves `scale` unspecified; 1 multiplies each row by the `scale` that fills the range. `group_index` holds the row
  at which each expert's tokens end, or their counts if `group_list_type` is 1.
soc: [Ascend910B, Ascend910_93, Ascend950]

dtypes:
  T: [float16, bfloat16, float32]
  dst_type: [int8, quint4x2]

inputs:
  x: T[*lead, M, W]
  smooth_scales: float32[E] if smooth_scales.ndim == 1 else float32[E, W // 2]
  offsets: float32[*smooth_scales.shape] if smooth_scales is not None else None
  group_index: int32[E]

let:
  Q: int8 if dst_type is None else dst_type
  mode: '"dynamic" if quant_mode == 1 else "static"'
  rows: prod(lead) * M

requires:
  - quant_mode in [0, 1] and group_list_type in [0, 1]
  - 0 < W <= 8192 and W % (2 if Q == int8 else 4) == 0
  - smooth_scales is None or E > 0 and (quant_mode == 1 or offsets is not None)
  - group_index is None or 0 < E <= rows

outputs:
  y: int8[*lead, M, W // (2 if Q == int8 else 4)]
  scale: float32[*lead, M]

golden: |
  left, right = x.chunk(2, -1)
  y = F.silu(left) * right if activate_left else left * F.silu(right)
  expert = torch.zeros(*lead, M, dtype=torch.long)
  if group_index is not None:
      ends = ascend.group_ends(group_index, rows, group_list_type == 1)
      expert = torch.bucketize(torch.arange(rows), ends, right=True).view_as(expert)
  if smooth_scales is not None:
      y = y * smooth_scales.view(E, -1)[expert] + (offsets.view(E, -1)[expert] if mode == "static" else 0)
  top = 127 if Q == torch.int8 else 7
  scale = top / y.abs().amax(-1) if mode == "dynamic" else torch.ones(*lead, M)
  y = (y * scale[..., None]).nan_to_num().round().clamp(-top - 1, top)
  return y if Q == torch.int8 else ascend.pack_int4(y), scale

tolerance:
  y: allclose(rtol=0, atol=1) if Q == int8 else exact()
  scale: rtol_equal() if quant_mode == 1 else ignore()

npu:
  aclnn: >-
    aclnnSwiGluQuantV2(x.contiguous(), smooth_scales.contiguous() if smooth_scales is not None else None,
    offsets.contiguous() if offsets is not None else None,
    group_index.contiguous() if group_index is not None else None, activate_left, mode, group_list_type,
    int64(acl_dtype(Q)), y, scale)

tests:
  data:
    x: uniform(-8, 8)
    offsets: uniform(-5, 5)
    group_index: partition(rows) if group_list_type == 1 else partition(rows).cumsum(0)
