op: _mocked_workspace(Tensor x, str text, int status=0, bool[] flags=[]) -> Tensor
like: mocked
workspace: {result: uint8}
