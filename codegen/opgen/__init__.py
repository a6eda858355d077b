"""Fused PyTorch ops for the Ascend NPU, each from one YAML spec."""
