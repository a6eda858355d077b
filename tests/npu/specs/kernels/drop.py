import torch


def drop(x):
    """Draws in another way than its golden."""
    return x * (torch.randn_like(x) > 0)
