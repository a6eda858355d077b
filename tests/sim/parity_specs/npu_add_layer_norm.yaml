# Two inputs have each other's names, and one has none.
op: npu_add_layer_norm(Tensor x1, Tensor x2, Tensor gamma, Tensor beta) -> (Tensor, Tensor, Tensor, Tensor)
inputs: {x1: "float32[2, 4]", x2: "float32[2, 4]", gamma: "float32[4]", beta: "float32[4]"}
outputs: {y: "float32[2, 4]", mean: "float32[2, 1]", rstd: "float32[2, 1]", x: "float32[2, 4]"}
golden: return x1, x1[:, :1], x2[:, :1], x2
npu: {aclop: "AddLayerNorm(x1, x2=x2, beta=gamma, gamma=beta, epsilon=1e-5, additional_output=False)"}
