def scale_rows(lengths, x, bias):
    assert lengths.is_cpu and lengths.is_contiguous() and not x.is_cpu
    return (x.float() * lengths.to(x.device).float()[:, None] + bias.float()).to(x.dtype)
