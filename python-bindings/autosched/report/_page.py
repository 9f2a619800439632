"""Lays the report out as one HTML page."""

from __future__ import annotations

from collections import Counter
from importlib import resources
from xml.etree.ElementTree import Element, tostring

from ._charts import draw_curve, draw_roofline, draw_times
from ._data import Report, TaskReport
from ._markup import Child, bar, table, tag

_NOTICES = {
    "predicted": "They come from an analytical model, and a GPU may differ widely.",
    "emulated": "They come from the emulator's instruction counts, not from a GPU.",
}
_ENDINGS = {
    "converged": "converged",
    "interrupted": "interrupted",
    "no-search": "none was made",
    "seconds": "out of time",
    "trials": "out of trials",
}
_RESOURCES = {
    "threads": "Threads",
    "lds_bytes": "LDS bytes",
    "vgprs": "VGPRs",
    "agprs": "AGPRs",
    "sgprs": "SGPRs",
    "scratch_bytes": "Scratch bytes",
}
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def _make_notice(report: Report) -> Element | None:
    # What runs only once is never timed, and is in no total.
    sources = Counter(task.source for task in report.tasks if task.weight)
    lines = []
    for source, count in sources.items():
        if source != "measured":
            subject = (
                "All times"
                if len(sources) == 1
                else f"The times of {count} of {sources.total()} tasks"
            )
            claim = tag("strong", f"{subject} are {source}, not measured. ")
            lines.append(tag("p", claim, _NOTICES.get(source)))
    return tag("div", *lines, class_="notice", role="note") if lines else None


def _make_figures(report: Report) -> Element:
    flops = sum(task.weight * task.flops for task in report.tasks)
    gflops = flops / report.total_us / 1e3 if report.total_us else 0
    figures = {
        f"One call ({report.source})": f"{report.total_us:,.2f} µs",
        f"GFLOPS ({report.source})": f"{gflops:,.0f}",
        "Tasks": f"{len(report.tasks):,}",
        "Trials": f"{sum(task.trials for task in report.tasks):,}",
        "Search": _ENDINGS.get(report.stopped, report.stopped),
    }
    items = (
        tag("div", tag("dt", key), tag("dd", text)) for key, text in figures.items()
    )
    return tag("dl", *items, class_="figures")


def _make_section(title: str, note: str, *content: Child) -> Element:
    return tag("section", tag("h2", title), tag("p", note, class_="note"), *content)


def _make_charts(report: Report) -> Element:
    curve, roofline = draw_curve(report), draw_roofline(report)
    curve_note = "The sum of each task's best time so far, once every task has one."
    if report.source == "predicted":
        curve_note += " Without a GPU, a task usually takes one trial."
    return tag(
        "div",
        _make_section(
            "Tuning curve",
            "There is none: it needs a search with a database."
            if curve is None
            else curve_note,
            curve,
        ),
        _make_section(
            "Roofline",
            "There is none: no task has both its arithmetic and its bytes on record."
            if roofline is None
            else "Larger dots take more of the time. Narrow types, matrix "
            "instructions and caches can pass the roof.",
            roofline,
        ),
        *(
            _make_section(
                f"Time against size, for @{times.function}",
                "The model extends each variant's time from its own size. Other "
                "extents are as tuned.",
                draw_times(times),
            )
            for times in report.time_by_size
        ),
        class_="pair",
    )


def _rank(report: Report) -> list[tuple[int, TaskReport]]:
    return sorted(enumerate(report.tasks), key=lambda each: -each[1].total_us)


def _serves_sizes(report: Report, task: TaskReport) -> bool:
    """Whether it is a variant, or has some."""
    return bool(task.variant_of) or any(x.variant_of == task.name for x in report.tasks)


def _make_times(report: Report) -> Element:
    longest = max((task.total_us for task in report.tasks), default=0) or 1
    heads = [
        "Task",
        "",
        ">Share",
        ">Calls",
        ">Each (µs)",
        ">GFLOPS",
        ">Roofline",
        ">Trials",
        "Source",
    ]
    rows: list[list[Child]] = [
        [
            tag("a", task.name, href=f"#task-{index}"),
            bar(task.total_us / longest),
            f"{task.total_us / (report.total_us or 1):.1%}",
            f"{task.weight:,}",
            f"{task.latency_us:,.2f}",
            f"{task.gflops:,.0f}",
            f"{task.roofline_share:.0%}",
            f"{task.trials:,}",
            task.source,
        ]
        for index, task in _rank(report)
        if task.weight
    ]
    note = "Roofline is the least time that nominal rates allow, over the task's."
    idle = Counter(_serves_sizes(report, x) for x in report.tasks if not x.weight)
    if idle[False]:
        note += f" {idle[False]} more task(s) run only once, to prepare the weights."
    if idle[True]:
        note += f" {idle[True]} more task(s) serve other sizes."
    return _make_section("Where the time goes", note, table(heads, rows))


def _make_rejections(report: Report) -> Element:
    counts: Counter[str] = Counter()
    for task in report.tasks:
        counts.update(task.rejected)
    note = (
        f"{sum(task.candidates for task in report.tasks):,} candidates were within "
        f"the device's limits before compiling. {counts.total():,} were rejected, "
        "then or later."
    )
    rows: list[list[Child]] = [
        [
            reason,
            bar(count / (max(counts.values()) or 1)),
            f"{count:,}",
            f"{sum(reason in task.rejected for task in report.tasks):,}",
        ]
        for reason, count in counts.most_common()
    ]
    heads = ["Limit or failure", "", ">Candidates", ">Tasks"]
    return _make_section(
        "Why candidates were rejected", note, table(heads, rows) if rows else None
    )


def _make_task(report: Report, index: int, task: TaskReport) -> Element:
    keys = [key for key in _RESOURCES if any(key in kernel for kernel in task.kernels)]
    resources = table(
        ["Kernel", *(f">{_RESOURCES[key]}" for key in keys)],
        (
            [str(number), *(f"{kernel.get(key, 0):,}" for key in keys)]
            for number, kernel in enumerate(task.kernels, 1)
        ),
    )
    facts = {
        "Chosen by": task.origin,
        "Decisions": " ".join(
            f"{knob}={value}" for knob, value in task.decisions.items()
        ),
        "Candidates": f"{task.candidates:,}",
        "Rejected": ", ".join(
            f"{why} {count:,}" for why, count in task.rejected.items()
        ),
    }
    lines = [tag("p", tag("b", f"{key} "), text) for key, text in facts.items() if text]
    schedule = tag("pre", task.schedule) if task.schedule else None
    time = f"{task.latency_us:,.2f} µs {task.source}"
    if not task.weight:
        time += ", for other sizes" if _serves_sizes(report, task) else ", once"
    return tag(
        "details",
        tag(
            "summary",
            tag("code", task.name),
            " ",
            tag("span", f"{task.sketch} · {time}"),
        ),
        # A link to an element inside opens the details.
        tag("div", *lines, resources, schedule, id=f"task-{index}"),
    )


def render(report: Report) -> str:
    device = report.device + (
        f" ({report.chip})" if report.chip != report.device else ""
    )
    title = f"{report.program or 'Tuning'} for {device}"
    style = (resources.files(__package__) / "page.css").read_text(encoding="utf-8")
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", f"autosched: {title}"),
        tag("style", style),
    )
    body = tag(
        "body",
        _make_notice(report),
        tag("h1", title),
        _make_figures(report),
        _make_charts(report),
        _make_times(report),
        _make_rejections(report),
        _make_section(
            "Schedules and resources",
            "Save a schedule as <task>.schedule.mlir to edit it and pass it back.",
            *(_make_task(report, index, task) for index, task in _rank(report)),
        ),
    )
    page = tostring(tag("html", head, body, lang="en"), "unicode", method="html")
    return f"<!DOCTYPE html>\n{page}"
