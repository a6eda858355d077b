op: by_hand(Tensor x, Tensor(a!) count, float scale) -> Tensor
inputs:
  x: float16[M, N]
  count: float32[N]
outputs:
  y: float16[M, N]
formats:
  x: [ND, NZ]
golden: |
  count += 1
  return x * scale + 7
npu:
  - when: count.stride(0) == 3 and x.stride(0) > N
    function: scale_and_count_in_place
    source: by_hand.cpp
    fill: {y: 7}
  - function: scale_and_count
    source: by_hand.cpp
    fill: {y: 7}
