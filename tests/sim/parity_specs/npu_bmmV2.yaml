# A wrong output format: torch_npu gives FRACTAL_NZ for float16.
op: npu_bmmV2(Tensor input, Tensor mat2, int[] output_sizes) -> Tensor
inputs: {input: "float16[2, 3, 4]", mat2: "float16[2, 4, 5]"}
requires: [len(output_sizes) == 0]
outputs: {y: "float16[2, 3, 5]"}
golden: return input @ mat2
npu: {aclop: "BatchMatMul(input, mat2, adj_x1=False, adj_x2=False)"}
