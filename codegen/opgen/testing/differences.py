"""Showing how two tensors differ, and where."""

import torch

from opgen.terminal import count

_LISTED = 6
_MAP_LINES, _MAP_WIDTH = 8, 64


def wide(tensor: torch.Tensor) -> torch.Tensor:
    """In a dtype that has arithmetic and holds the values."""
    if tensor.is_complex():
        return tensor.to(torch.complex128)
    return tensor.float() if tensor.is_floating_point() and tensor.element_size() <= 4 else tensor.double()


def describe(actual: torch.Tensor, golden: torch.Tensor, wrong: torch.Tensor) -> list[str]:
    total = int(wrong.sum())
    got, wanted = wide(actual), wide(golden)
    error = torch.where(wrong, (got - wanted).abs().nan_to_num(torch.inf, torch.inf), -1)
    worst = tuple(int(index) for index in torch.unravel_index(error.argmax(), wrong.shape))
    lines = [
        f"{total} of {count(wrong.numel(), 'element')} {'differs' if total == 1 else 'differ'}",
        f"worst at {list(worst)}: got {_number(actual[worst])}, expected {_number(golden[worst])}",
    ]
    if total > 1:
        lines.append(f"where: {locate(wrong)}")
    if total and (pattern := _pattern(got[wrong], wanted[wrong], golden.dtype)):
        lines.append(pattern)
    return lines


def locate(wrong: torch.Tensor) -> str:
    """Such as "only the last 3 columns"."""
    if wrong.all():
        return "everywhere"
    parts, explained = [], wrong.numel()
    for axis, size in enumerate(wrong.shape):
        hit = wrong.movedim(axis, 0).reshape(size, -1).any(1).nonzero().flatten().tolist()
        noun, suffix = {1: ("column", ""), 2: ("row", "")}.get(wrong.ndim - axis, ("slice", f" of axis {axis}"))
        if len(hit) in (0, size):
            continue
        if _is_run(hit) and _spared_by_chance(wrong, wrong.numel() // size * (hit[-1] - hit[0] + 1)):
            continue
        if words := _indices(hit, size, "element" if wrong.ndim == 1 else noun):
            parts.append(words + suffix)
            explained = explained // size * len(hit)
    flat = wrong.flatten().nonzero().flatten()
    for end, length in (("last", wrong.numel() - int(flat[0])), ("first", int(flat[-1]) + 1)) if len(flat) else ():
        if wrong.ndim > 1 and length < min(explained, 2 * len(flat)) and not _spared_by_chance(wrong, length):
            return f"only the {end} {count(length, 'element')} of the flattened tensor"
    return f"only {', in '.join(reversed(parts))}" if parts else "scattered over the whole tensor"


def _spared_by_chance(wrong: torch.Tensor, region: int) -> bool:
    """Whether errors as dense as those in a region of so many elements could have missed the small rest."""
    rest = wrong.numel() - region
    return rest < region and (1 - int(wrong.sum()) / region) ** rest > 0.001


def draw_map(wrong: torch.Tensor) -> list[str]:
    """A small picture of the wrong elements. The last axis runs across, and all the others run down."""
    if wrong.all() or not wrong.any():
        return []
    table = wrong.reshape(-1, wrong.shape[-1])
    rows, columns = table.shape
    height, width = _cell_size(rows, _MAP_LINES), _cell_size(columns, _MAP_WIDTH)
    if wrong.ndim == 1:
        layout = f"{count(columns, 'element')}, {width} to a mark"
    else:
        layout = f"{count(rows, 'row')} by {count(columns, 'column')}, {height} by {width} to a mark"
    lines = [f"map of {layout} (# all wrong, + some, . none):"]
    for index, band in enumerate(torch.split(table, height)):
        start = str(index * height).rjust(len(str(rows - 1)))
        lines.append(f"  {start} {''.join(map(_mark, torch.split(band, width, dim=1)))}")
    return lines


def _cell_size(size: int, most_cells: int) -> int:
    """A power of two, so that the edges of a kernel's tiles fall between marks."""
    cell = 1
    while cell * most_cells < size:
        cell *= 2
    return cell


def _mark(cell: torch.Tensor) -> str:
    if cell.all():
        return "#"
    return "+" if cell.any() else "."


def _is_run(hit: list[int]) -> bool:
    """A wrong element may be right by chance, so a long run can have a few gaps."""
    return len(hit) >= 0.8 * (hit[-1] - hit[0] + 1)


def _indices(hit: list[int], size: int, noun: str) -> str | None:
    first, last = hit[0], hit[-1]
    is_run = _is_run(hit)
    if is_run and (first == 0) != (last == size - 1):
        length = last - first + 1
        return f"the {'last' if first else 'first'} {noun if length == 1 else count(length, noun)}"
    if len(hit) <= _LISTED:
        nouns = noun if len(hit) == 1 else f"{noun}s"
        return f"{nouns} {', '.join(map(str, hit))}" if len(hit) < 0.8 * size else None
    if is_run:
        return f"{noun}s {first} to {last}" if first else None
    step = hit[1] - first
    return f"{noun}s {first}, {hit[1]}, ... {last}" if hit == list(range(first, last + 1, step)) else None


def _pattern(got: torch.Tensor, wanted: torch.Tensor, dtype: torch.dtype) -> str | None:
    if not (got.isfinite() & wanted.isfinite()).any():
        return "NaN and infinity must be in the same places as in the golden"
    if not got.any():
        return "they are all zero"
    if dtype.is_floating_point and ((got - wanted).abs() <= torch.finfo(dtype).eps * wanted.abs()).all():
        return "each is off by one rounding step at most: is the tolerance tighter than the dtype?"
    ratio = got / wanted
    if (
        dtype.is_floating_point
        and len(ratio) > _LISTED
        and (ratio - ratio.mean()).abs().max() < 0.05 * abs(ratio.mean() - 1)
    ):
        return f"each is about {ratio.mean():.4g} times its expected value"
    return None


def _number(value: torch.Tensor) -> str:
    number = value.item()
    if not isinstance(number, float):
        return str(number)
    # Enough to tell any two values of the dtype apart.
    digits = {8: 17, 4: 9}.get(value.element_size(), 5)
    return f"{number:.{digits}g}"
