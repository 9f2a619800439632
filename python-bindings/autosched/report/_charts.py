"""The report's charts, as SVG."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from ._data import Report, TaskReport, TimeBySize
from ._markup import tag

_WIDTH, _HEIGHT = 520, 320
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 500, 14, 274


@dataclass(frozen=True)
class _Axis:
    title: str
    ticks: Sequence[float]
    is_logarithmic: bool = False

    @classmethod
    def linear(cls, title: str, high: float, least_step: float = 0) -> _Axis:
        unit = 10 ** math.floor(math.log10(high / 5))
        step = next(unit * n for n in (1, 2, 5, 10) if high / (unit * n) <= 6)
        step = max(step, least_step)
        return cls(title, [step * n for n in range(math.ceil(high / step) + 1)])

    @classmethod
    def logarithmic(cls, title: str, values: Sequence[float]) -> _Axis:
        low = math.floor(math.log10(min(values)))
        high = math.floor(math.log10(max(values))) + 1
        return cls(title, [10.0**n for n in range(low, high + 1)], True)

    def share(self, value: float) -> float:
        scale = math.log10 if self.is_logarithmic else float
        low, high = scale(self.ticks[0]), scale(self.ticks[-1])
        return (scale(value) - low) / (high - low)


def _format_tick(value: float) -> str:
    if value >= 1e6:
        return f"{value / 1e6:g}M"
    return f"{value / 1e3:g}k" if value >= 1e4 else f"{value:g}"


class _Chart:
    def __init__(self, label: str, across: _Axis, up: _Axis) -> None:
        self._across, self._up = across, up
        self.svg = tag(
            "svg", viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=label
        )
        for tick in across.ticks:
            x = self.x(tick)
            self.add(tag("line", x1=x, x2=x, y1=_TOP, y2=_BOTTOM, class_="grid"))
            self.add(tag("text", _format_tick(tick), x=x, y=_BOTTOM + 17))
        for tick in up.ticks:
            y = self.y(tick)
            self.add(tag("line", x1=_LEFT, x2=_RIGHT, y1=y, y2=y, class_="grid"))
            self.add(
                tag("text", _format_tick(tick), x=_LEFT - 6, y=y + 4, class_="end")
            )
        self.add(tag("text", across.title, x=(_LEFT + _RIGHT) / 2, y=_HEIGHT - 8))
        turn = f"translate(14 {(_TOP + _BOTTOM) / 2}) rotate(-90)"
        self.add(tag("text", up.title, transform=turn))

    def add(self, element: Element) -> None:
        self.svg.append(element)

    def x(self, value: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * self._across.share(value)

    def y(self, value: float) -> float:
        return _BOTTOM - (_BOTTOM - _TOP) * self._up.share(value)

    def add_line(self, points: Sequence[tuple[float, float]], style: str) -> None:
        places = " ".join(f"{self.x(x):.1f},{self.y(y):.1f}" for x, y in points)
        self.add(tag("polyline", points=places, class_=style))

    def make_dot(self, x: float, y: float, radius: float, hint: str) -> Element:
        return tag("circle", tag("title", hint), cx=self.x(x), cy=self.y(y), r=radius)


def draw_curve(report: Report) -> Element | None:
    points = [
        (p.trials, p.estimated_us, p.seconds) for p in report.curve if p.estimated_us
    ]
    if not points:
        return None
    chart = _Chart(
        "Tuning curve",
        _Axis.linear("Trials", max(1, *(point[0] for point in points)), least_step=1),
        _Axis.linear(
            f"Best total (µs, {report.curve[-1].source})",
            max(point[1] for point in points),
        ),
    )
    steps: list[tuple[float, float]] = []
    dots = []
    for index, (trials, time, seconds) in enumerate(points):
        previous = steps[-1][1] if steps else time
        if time != previous or index in (0, len(points) - 1):
            hint = f"{time:.2f} µs after {trials} trials and {seconds:.1f} s"
            dots.append(chart.make_dot(trials, time, 3, hint))
        steps += [(trials, previous), (trials, time)]
    chart.add_line(steps, "curve")
    chart.svg.extend(dots)
    return chart.svg


def draw_times(times: TimeBySize) -> Element | None:
    points = [point for point in times.predicted_us.items() if all(point)]
    if not points:
        return None
    extent = f"Dimension {times.dimension} of argument {times.argument}"
    chart = _Chart(
        "Time against size",
        _Axis.logarithmic(extent, [size for size, _ in points]),
        _Axis.logarithmic("One call (µs, predicted)", [time for _, time in points]),
    )
    chart.add_line(points, "curve")
    for size, time in points:
        chart.add(chart.make_dot(size, time, 3, f"{time:.2f} µs at {size}"))
    return chart.svg


def _get_intensity(task: TaskReport) -> float:
    return task.flops / task.bytes


def draw_roofline(report: Report) -> Element | None:
    tasks = [
        (index, task)
        for index, task in enumerate(report.tasks)
        if task.weight and task.bytes and task.gflops
    ]
    peak, bandwidth = report.peak_f32_gflops, report.bandwidth_gb_per_s
    if not (tasks and peak and bandwidth):
        return None
    ridge = peak / bandwidth
    across = _Axis.logarithmic(
        "Operations per byte", [ridge, *(_get_intensity(task) for _, task in tasks)]
    )
    left, right = across.ticks[0], across.ticks[-1]
    up = _Axis.logarithmic(
        f"GFLOPS ({report.source})",
        [1.3 * peak, left * bandwidth, *(task.gflops for _, task in tasks)],
    )
    chart = _Chart("Roofline", across, up)
    chart.add_line([(left, left * bandwidth), (ridge, peak), (right, peak)], "roof")
    label = f"{bandwidth:,.0f} GB/s, {peak / 1e3:.1f} f32 TFLOPS"
    chart.add(tag("text", label, x=_RIGHT - 4, y=chart.y(peak) - 6, class_="end"))
    for index, task in sorted(tasks, key=lambda each: -each[1].total_us):
        share = min(task.total_us / (report.total_us or 1), 1)
        hint = f"{task.name}: {task.gflops:,.0f} GFLOPS, {share:.1%} of the time"
        dot = chart.make_dot(
            _get_intensity(task), task.gflops, 3 + 14 * math.sqrt(share), hint
        )
        chart.add(tag("a", dot, href=f"#task-{index}"))
    return chart.svg
