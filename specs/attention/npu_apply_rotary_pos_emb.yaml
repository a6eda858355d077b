op: >-
  npu_apply_rotary_pos_emb(Tensor(a!) query, Tensor(b!) key, Tensor cos, Tensor sin, str layout='BSND',
  str rotary_mode='half') -> (Tensor(a!), Tensor(b!))
doc: |
  Rotates `query` and `key` in place. A feature's partner is half a head away, a quarter of a head away, or next to it,
  as `rotary_mode` says. Turning only a part of each head is not covered.
soc: [Ascend310P, Ascend910B, Ascend910_93, Ascend950]

dtypes:
  - {T: [float16, float32]}
  - {T: bfloat16, soc: [Ascend910B, Ascend910_93, Ascend950]}

inputs:
  query: >-
    T[S, N, D] if layout == "TND" else T[B, N, S, D] if layout == "BNSD"
    else T[S, B, N, D] if layout == "SBND" else T[B, S, N, D]
  key: >-
    T[S, G, D] if layout == "TND" else T[B, G, S, D] if layout == "BNSD"
    else T[S, B, G, D] if layout == "SBND" else T[B, S, G, D]
  cos: >-
    T[S, 1, D] if layout == "TND" else T[~B, 1, S, D] if layout == "BNSD"
    else T[S, ~B, 1, D] if layout == "SBND" else T[~B, S, 1, D]
  sin: T[*cos.shape]

let:
  layout_code: 1 if layout == "BSND" else 2 if layout == "SBND" else 3 if layout == "BNSD" else 4
  distance: D // 2 if rotary_mode == "half" else D // 4 if rotary_mode == "quarter" else 1
  usual: layout in ["BSND", "TND"] and rotary_mode == "half" and D in [64, 128] and cos.shape[0] == query.shape[0]

requires:
  - layout in ["BSND", "SBND", "BNSD", "TND"] and rotary_mode in ["half", "quarter", "interleave"]
  - 0 < D <= 1024 and D % (4 if rotary_mode == "quarter" else 2) == 0

parallel: [S]
golden: |
  for x in (query, key):
      first, second = x.unflatten(-1, (-1, 2, distance)).unbind(-2)
      x.copy_(x * cos + torch.stack([-second, first], -2).flatten(-3) * sin)

tolerance: rtol_equal(prec16=2**-7 if T == bfloat16 else 1e-3)

npu:
  - when: soc == "Ascend950" or usual and query.numel() > 0 and key.numel() > 0
    aclnn: aclnnApplyRotaryPosEmbV2(query, key, cos, sin, layout_code, rotary_mode)
    recover: &layout
      layout: '["BSND", "SBND", "BNSD", "TND"][kernel[4] - 1]'
  - when: rotary_mode == "half" and (soc == "Ascend950" or usual and query.numel() > 0 and key.numel() > 0)
    aclnn: aclnnApplyRotaryPosEmb(query, key, cos, sin, layout_code)
    recover: *layout

tests:
  requires: ["D in [64, 128]"]
  cases:
    narrow_heads: {D: 12, rotary_mode: quarter}
