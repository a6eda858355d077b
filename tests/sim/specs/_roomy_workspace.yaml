op: _roomy_workspace(Tensor x) -> Tensor
like: roomy
workspace: {result: uint8}
