import pytest
import torch

from opgen.testing.differences import describe, draw_map, locate


@pytest.mark.parametrize(
    ("shape", "index", "words"),
    [
        ((4, 35), (..., slice(32, None)), "only the last 3 columns"),
        ((4, 35), (..., 0), "only the first column"),
        ((2, 9, 5), (slice(None), -1), "only the last row"),
        ((3, 9, 5), slice(1, None), "only the last 2 slices of axis 0"),
        ((9, 40), (slice(7, None), 16), "only column 16, in the last 2 rows"),
        ((4, 128), (..., slice(15, None, 16)), "only columns 15, 31, ... 127"),
        ((4, 128), (..., slice(32, 64)), "only columns 32 to 63"),
        ((100,), slice(96, None), "only the last 4 elements"),
        ((4, 5), ..., "everywhere"),
        ((), ..., "everywhere"),
    ],
)
def test_where_the_errors_lie(shape, index, words):
    wrong = torch.zeros(shape, dtype=torch.bool)
    wrong[index] = True
    assert locate(wrong) == words


def test_a_tail_of_the_flattened_tensor_and_no_pattern_at_all():
    assert locate(torch.arange(45).view(9, 5) >= 32) == "only the last 13 elements of the flattened tensor"
    assert (
        locate(torch.rand(50, 50, generator=torch.Generator().manual_seed(0)) < 0.2)
        == "scattered over the whole tensor"
    )


def test_a_column_that_is_right_by_chance_is_no_pattern():
    wrong = torch.rand(3, 2000, generator=torch.Generator().manual_seed(0)) < 0.5
    wrong[:, 0], wrong[:, -1] = True, False
    assert locate(wrong) == "scattered over the whole tensor"


def test_a_map_shows_a_tile_and_a_stray_element():
    wrong = torch.zeros(2, 10, 70, dtype=torch.bool)
    wrong[0, 4:8, 32:48] = True
    wrong[1, 9, 69] = True
    assert draw_map(wrong) == [
        "map of 20 rows by 70 columns, 4 by 2 to a mark (# all wrong, + some, . none):",
        "   0 ...................................",
        "   4 ................########...........",
        "   8 ...................................",
        "  12 ...................................",
        "  16 ..................................+",
    ]


@pytest.mark.parametrize("shape", [(2,), (100_003,), (5000, 1), (7, 11, 13, 1031)])
def test_a_map_stays_small(shape):
    wrong = torch.zeros(shape, dtype=torch.bool)
    wrong.view(-1)[-1] = True
    _, *lines = draw_map(wrong)
    assert len(lines) <= 8
    assert max(map(len, lines)) <= 80
    assert lines[-1][-1] in "#+"


@pytest.mark.parametrize("shape", [(), (0, 3), (4, 5)])
def test_there_is_no_map_when_everything_is_wrong(shape):
    assert draw_map(torch.ones(shape, dtype=torch.bool)) == []


def test_the_worst_element_is_shown_with_both_values():
    golden = torch.arange(12.0).view(3, 4)
    actual = golden.clone()
    actual[:, 3] += torch.tensor([0.5, 2, 1])
    assert describe(actual, golden, actual != golden) == [
        "3 of 12 elements differ",
        "worst at [1, 3]: got 9, expected 7",
        "where: only the last column",
    ]


@pytest.mark.parametrize(
    ("change", "hint"),
    [
        (lambda t: t * 0, "they are all zero"),
        (lambda t: t * 2, "each is about 2 times its expected value"),
        (lambda t: t.nextafter(t + 1), "one rounding step"),
        (lambda t: t / 0, "NaN and infinity"),
    ],
)
def test_a_pattern_in_the_values_is_named(change, hint):
    golden = torch.arange(1.0, 21)
    assert hint in describe(change(golden), golden, golden > 0)[-1]
