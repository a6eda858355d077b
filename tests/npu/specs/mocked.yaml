# Its kernel is in mock_cann.cpp.
op: mocked(Tensor x, str text, int status=0, bool[] flags=[], Tensor? workspace=None) -> ()
workspace: {argument: workspace}
inputs:
  x: float32[N]
golden: pass
npu:
  aclnn: aclnnMocked(x, text, int32(status), flags)
