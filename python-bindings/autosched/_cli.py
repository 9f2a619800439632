"""The `autosched` command."""

from __future__ import annotations

import argparse
import io
import json
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import __version__, _compiler, _core
from ._arrays import TensorType
from ._cache import cache_usage, clear_cache
from ._errors import Error
from ._files import check_outputs, check_size, list_inputs, read_source, replace_file
from ._model import Model, load
from ._program import Program
from .report import Report

_DRIVERS = ("auto", "hip", "cuda", "emulator")
# These arguments of `tune` are no options of the pass, or have a flag of their own.
_RESERVED_OPTIONS = {
    "source",
    "args",
    "kwargs",
    "shapes",
    "dynamic_shapes",
    "progress",
    "db",
    "report",
}
_STDIN = Path("/dev/stdin")
_INTERRUPTED = 128 + signal.SIGINT


def _parse_shape(text: str) -> tuple[str, list[int]]:
    name, _, extents = text.rpartition("=")
    sizes = extents.replace("x", ",").split(",") if extents else []
    if not name or not all(size.strip().isdecimal() for size in sizes):
        raise argparse.ArgumentTypeError(f"'{text}' is not like input=1,3,224,224")
    return name, [int(size) for size in sizes]


def _parse_option(text: str) -> tuple[str, str]:
    name, separator, value = text.partition("=")
    if not separator:
        raise argparse.ArgumentTypeError(f"'{text}' is not like name=value")
    return name, value


def _add_source(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="an .onnx, .pt2 or MLIR file; - reads MLIR from standard input")
    add(
        "--shape",
        action="append",
        type=_parse_shape,
        metavar="NAME=N,N,...",
        help="fix the shape of an input of an ONNX model",
    )
    add("--entry", help="the function of an MLIR module")
    add(
        "-O",
        "--option",
        action="append",
        type=_parse_option,
        default=[],
        metavar="NAME=VALUE",
        help="any other option of --autosched, such as winograd=false",
    )


def _add_tune_flags(parser: argparse.ArgumentParser) -> None:
    _add_source(parser)
    add = parser.add_argument
    add("--device", help="a chip or product (default: the attached GPU)")
    add("--trials", type=int, help="most candidates to try; 0 for no search")
    add("--seconds", type=float, help="most time to search for (default: 300)")
    add("--on", choices=_DRIVERS, default="auto", help="the driver to measure with")
    add(
        "-o",
        "--output",
        type=Path,
        help="the saved model or, if it ends in .mlir, the lowered module "
        "(default: MODEL.autosched in this folder)",
    )
    add("--db", type=Path, help="the tuning database (default: OUTPUT.db)")
    add(
        "--report",
        type=Path,
        help="the report, as .html or .json (default: OUTPUT.html)",
    )
    add("-q", "--quiet", action="store_true", help="show no progress")


def _add_run_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, help="a saved model, or a lowered module")
    add("--entry", help="the function of a lowered module")
    add(
        "--input",
        action="append",
        type=Path,
        default=[],
        metavar="X.npy",
        help="once for each input, in order; those left out are random",
    )
    add(
        "--parameter",
        action="append",
        type=Path,
        default=[],
        metavar="W.npy",
        help="once for each parameter, if the model was saved without them",
    )
    add(
        "--output",
        action="append",
        type=Path,
        default=[],
        metavar="Y.npy",
        help="once for each result, in order",
    )
    add(
        "--on",
        choices=_DRIVERS,
        default="auto",
        help="auto is the GPU, or the emulator if there is none",
    )
    add("--benchmark", action="store_true", help="time the device's work")


def _add_report_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, help="a saved model, or the JSON of report=")
    add("--db", type=Path, help="draw the tuning curve from this database")
    add(
        "-o",
        "--output",
        type=Path,
        help=".html or .json (default: SOURCE.html in this folder)",
    )


def _make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="autosched", description="Finds fast GPU kernels for a model."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add_command(action: Any) -> argparse.ArgumentParser:
        command = commands.add_parser(
            action.__name__.lstrip("_"), help=action.__doc__, description=action.__doc__
        )
        command.set_defaults(action=action)
        return command

    _add_tune_flags(add_command(_tune))
    _add_run_flags(add_command(_run))
    _add_source(tasks := add_command(_tasks))
    for listing in (tasks, add_command(_devices)):
        listing.add_argument("--json", action="store_true", help="print JSON")
    _add_report_flags(add_command(_report))
    add_command(_cache).add_argument("--clear", action="store_true", help="empty it")
    return parser


def _get_source(args: argparse.Namespace) -> dict[str, Any]:
    """The arguments that `tune` and `tasks` share."""
    if is_piped := args.model == "-":
        check_size(_STDIN)
    return {
        "source": Program(sys.stdin.buffer.read(), "<stdin>")
        if is_piped
        else Path(args.model),
        "shapes": dict(args.shape) if args.shape else None,
        "entry": args.entry,
    }


def _get_options(args: argparse.Namespace, known: dict[str, Any]) -> dict[str, Any]:
    if reserved := _RESERVED_OPTIONS & dict(args.option).keys():
        raise Error(f"-O cannot set '{min(reserved)}'")
    return {**_get_source(args), **known, **dict(args.option)}


def _tune(args: argparse.Namespace) -> int:
    """Tune a model, and write it with its report."""
    stem = "model" if args.model == "-" else Path(args.model).stem
    output = args.output or Path(f"{stem}.autosched")
    report = args.report or output.with_suffix(".html")
    db = args.db or output.with_suffix(".db")
    source = _STDIN if args.model == "-" else Path(args.model)
    check_outputs([output, report], [db, *list_inputs(source, dict(args.option))])
    known = {
        "device": args.device,
        "trials": args.trials,
        "seconds": args.seconds,
        "on": args.on,
        "db": db,
        "progress": not args.quiet,
    }
    status = 0
    try:
        compiled = _compiler.tune(**_get_options(args, known))
    except _compiler.Interrupted as interruption:
        compiled, status = interruption.best, _INTERRUPTED
    if output.suffix == ".mlir":
        replace_file(output, compiled.mlir.encode())
    else:
        compiled.save(output)
    compiled.report.save(report)
    print(f"{compiled.report.summary()}\nwrote {output} and {report}")
    return status


def _is_saved_model(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"ASCH"


def _read_array(path: Path, expected: TensorType) -> NDArray[Any]:
    try:
        with path.open("rb") as file:
            array: NDArray[Any] = np.lib.format.read_array(file)
    except (ValueError, EOFError, MemoryError) as error:
        raise Error(f"'{path}' is no usable .npy file: {error}") from None
    # NumPy writes the narrow floats as raw elements.
    if array.dtype == np.dtype(f"V{np.dtype(expected.dtype).itemsize}"):
        return array.view(expected.dtype)
    return array


def _read_arrays(
    paths: Sequence[Path], types: Sequence[TensorType], flag: str
) -> list[NDArray[Any]]:
    if len(paths) > len(types):
        raise Error(f"got {len(paths)} {flag}, but the model takes {len(types)}")
    return [_read_array(path, each) for path, each in zip(paths, types, strict=False)]


def _make_input(expected: TensorType, random: np.random.Generator) -> NDArray[Any]:
    """Integers may be indices, so they are 0."""
    shape = [size for size in expected.shape if size is not None]
    if len(shape) < len(expected.shape):
        raise Error(f"{expected} has an open size, so give it with --input")
    if "int" in expected.dtype:
        return np.zeros(shape, expected.dtype)
    return random.uniform(-1, 1, shape).astype(expected.dtype)


def _run(args: argparse.Namespace) -> int:
    """Run or time a tuned model."""
    check_outputs(args.output, [args.model, *args.input, *args.parameter])
    if _is_saved_model(args.model):
        model = load(args.model, on=None)
    elif args.model.suffix in (".onnx", ".pt2"):
        raise Error(f"'{args.model}' is not tuned; run 'autosched tune' on it first")
    else:
        lowered = Program(read_source(args.model), str(args.model))
        model = Model(
            _core.Model.load_bytes(_compiler.export_model(lowered, args.entry))
        )
    if len(args.output) > len(model.results):
        raise Error(
            f"got {len(args.output)} --output, but the model gives {len(model.results)}"
        )
    inputs = _read_arrays(args.input, model.inputs, "--input")
    if args.parameter:
        model.set_parameters(
            _read_arrays(args.parameter, model.parameters, "--parameter")
        )
    if args.on != "auto":
        model.attach(args.on)

    if inputs or args.output or not args.benchmark:
        random = np.random.default_rng(0)
        inputs += [_make_input(each, random) for each in model.inputs[len(inputs) :]]
        results = model.run(inputs)
        for path, result in zip(args.output, results, strict=False):
            np.save(stream := io.BytesIO(), result)
            replace_file(path, stream.getvalue())
        for each, result in zip(model.results, results, strict=True):
            print(TensorType(each.name, each.dtype, result.shape))
    if args.benchmark:
        print(model.benchmark(*inputs))
    return 0


def _print_rows(rows: Sequence[Any], columns: Sequence[str], as_json: bool) -> int:
    fields = [asdict(row) for row in rows]
    if as_json:
        print(json.dumps(fields, indent=2))
        return 0
    table = [list(columns)] + [
        [
            f"{row[key]:.1f}" if isinstance(row[key], float) else str(row[key])
            for key in columns
        ]
        for row in fields
    ]
    widths = [max(map(len, cells)) for cells in zip(*table, strict=True)]
    is_text = [not fields or isinstance(fields[0][key], str) for key in columns]
    for cells in table:
        print(
            "  ".join(
                cell.ljust(width) if left else cell.rjust(width)
                for cell, width, left in zip(cells, widths, is_text, strict=True)
            )
        )
    return 0


def _tasks(args: argparse.Namespace) -> int:
    """List the pieces of a model that are tuned."""
    rows = _compiler.tasks(**_get_options(args, {}))
    return _print_rows(rows, ["name", "weight", "flops"], args.json)


def _devices(args: argparse.Namespace) -> int:
    """List the devices that can be compiled for."""
    rows = _compiler.devices()
    return _print_rows(rows, list(asdict(rows[0])), args.json)


def _report(args: argparse.Namespace) -> int:
    """Write the report of a tuned model as one HTML page."""
    output = args.output or Path(f"{args.source.stem}.html")
    check_outputs([output], filter(None, [args.source, args.db]))
    is_model = _is_saved_model(args.source)
    report = load(args.source, on=None).report if is_model else Report.load(args.source)
    if args.db:
        curve = _compiler.trace_curve(args.db, report.chip)
        report = Report({**json.loads(report.json()), "curve": curve})
    report.save(output)
    print(f"wrote {output}")
    return 0


def _cache(args: argparse.Namespace) -> int:
    """Show the cache of compiled graphs and tuning results."""
    if args.clear:
        clear_cache()
    print(cache_usage())
    return 0


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"autosched: warning: {message}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    args = _make_parser().parse_args(argv)
    warnings.showwarning = _show_warning
    # A batch system's SIGTERM keeps the best so far, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        status: int = args.action(args)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (Error, ModuleNotFoundError, OSError) as error:
        is_located = "error: " in str(error).partition("\n")[0]
        print(error if is_located else f"autosched: error: {error}", file=sys.stderr)
        return 1
