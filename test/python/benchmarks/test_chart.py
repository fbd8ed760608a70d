"""The README's chart shows the ratios that it is given."""

import math
from xml.etree import ElementTree

import pytest

from bench.chart import draw


@pytest.fixture
def chart(tmp_path):
    def drawn(rows, caption="a machine"):
        draw(rows, caption, tmp_path / "chart.svg")
        return ElementTree.parse(tmp_path / "chart.svg").getroot()

    return drawn


def of_kind(svg, *kinds):
    return [element for element in svg if element.get("class") in kinds]


def test_bars_are_in_proportion_and_a_loss_stands_out(chart):
    svg = chart([("a", "SDPA", 4.0), ("b", "ncnn", 1.0), ("c", "XLA", 0.5)])
    bars, (level,) = of_kind(svg, "faster", "slower"), of_kind(svg, "level")
    unit = float(level.get("x1")) - float(bars[0].get("x"))
    assert [float(bar.get("width")) / unit for bar in bars] == pytest.approx([4, 1, 0.5])
    assert [bar.get("class") for bar in bars] == ["faster", "faster", "slower"]
    assert [text.text[:-1] for text in of_kind(svg, "ratio")] == ["4.00", "1.00", "0.50"]


@pytest.mark.parametrize("count", [1, 12, 13, 40])
def test_each_row_has_a_place_of_its_own_and_one_scale(chart, count):
    svg = chart([(f"row {n}", "peer", n + 1) for n in range(count)])
    bars = [
        [float(bar.get(length)) for length in ("x", "y", "width", "height")]
        for bar in of_kind(svg, "faster")
    ]
    assert len({(x, y) for x, y, _, _ in bars}) == count
    for n, (x, y, width, height) in enumerate(bars):
        assert x + width < float(svg.get("width")) and y + height < float(svg.get("height"))
        assert width == pytest.approx(bars[-1][2] * (n + 1) / count, abs=0.1)


def test_names_stay_text(chart):
    svg = chart([("a < b", "<script/>", 2)], caption="R&D")
    assert {"a < b", "<script/>", "R&D"} <= {element.text for element in svg}


@pytest.mark.parametrize("ratios", [[], [0], [math.nan], [1, math.inf]])
def test_what_cannot_be_drawn_is_refused(chart, ratios):
    with pytest.raises(ValueError, match="draw"):
        chart([("a", "peer", ratio) for ratio in ratios])
