op: pack(Tensor x, Tensor codes) -> (Tensor, Tensor)
inputs:
  x: float32[M, N]
  codes: float4_e2m1fn_x2[M, N]
outputs:
  typed: float4_e2m1fn_x2[M, N]
  labelled: uint8[M, N]
golden: return x.abs().byte().view(torch.float4_e2m1fn_x2), codes.view(torch.uint8) + 1
npu:
  aclnn: aclnnPack(x, codes, typed, as_acl(labelled, 40))
