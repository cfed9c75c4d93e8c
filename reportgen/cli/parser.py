"""The commands and their flags. This module imports no heavy library, so that --help is instant."""

import argparse
from collections.abc import Collection
from pathlib import Path
from typing import Any, NoReturn

from reportgen import __version__
from reportgen.errors import InputError, unknown
from reportgen.options import AllOptions, FileOptions, RowOptions, choices, declared

EXIT_STATUS = (
    "exit status: 0 written; 1 written, but not approved (or worse, or not intact); 2 bad input, nothing "
    "written; 3 a bug"
)
_SAVED = "a report saved as JSON, or an archived version's folder"


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See '{self.prog} --help'.")

    @property
    def flags(self) -> dict[str, argparse.Action]:
        return {
            action.dest: action for action in self._actions if action.option_strings and action.dest != "help"
        }


def parse(arguments: list[str] | None) -> tuple[argparse.Namespace, dict[str, Parser]]:
    parser = Parser(
        prog="reportgen", description="Can this model ship, and if not, why not?", epilog=EXIT_STATUS
    )
    parser.add_argument("--version", action="version", version=f"reportgen {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    commands: dict[str, Parser] = {}
    for name, (summary, add_arguments) in _COMMANDS.items():
        commands[name] = subparsers.add_parser(name, help=summary, description=summary, epilog=EXIT_STATUS)
        add_arguments(commands[name])
    parsed, extra = parser.parse_known_args(arguments)
    if extra and extra[0].startswith("-"):
        valid = [flag for action in commands[parsed.command].flags.values() for flag in action.option_strings]
        raise unknown("flag", extra[0].partition("=")[0], valid)
    if extra:
        commands[parsed.command].error(f"unexpected {extra[0]!r}")
    return argparse.Namespace(**{name: _as_text(value) for name, value in vars(parsed).items()}), commands


def _as_text(value: Any) -> Any:
    """Under an ASCII locale, Python hands over the bytes of an accent undecoded."""
    if isinstance(value, list):
        return [_as_text(each) for each in value]
    return (
        value.encode(errors="surrogateescape").decode(errors="replace") if isinstance(value, str) else value
    )


def _output(parser: Parser, *, files: bool = True, figures: bool = True) -> None:
    group = parser.add_argument_group("output")
    if files:
        group.add_argument(
            "-o",
            "--output",
            action="append",
            type=Path,
            metavar="FILE",
            help=".html, .pdf, .json or .md; repeat for several",
        )
    if files and figures:
        group.add_argument(
            "--figures", type=Path, metavar="DIR", help="also write each figure there, as a file"
        )
        group.add_argument("--figure-format", choices=("png", "svg"), help="of those files (default: png)")
    group.add_argument("--lang", metavar="es|en", help="the report's language (default: es)")
    group.add_argument(
        "--templates", type=Path, metavar="DIR", help="a folder of templates that override the report's own"
    )


def _options(parser: Parser, without: Collection[str] = ()) -> None:
    group = parser.add_argument_group("evaluation")
    group.add_argument("--archive", type=Path, metavar="DIR", help="also keep the report in DIR/NAME/VERSION")
    reading = parser.add_argument_group("reading, for where a file is ambiguous")
    for name, (kind, option) in declared(AllOptions).items():
        if name not in without:
            text = f"{option.help}: {option.example}" if option.example else option.help
            flag = dict(option.flag)
            if valid := choices(kind):
                flag["choices"] = valid
            home = reading if name in declared(FileOptions) else group
            home.add_argument("--" + name.replace("_", "-"), help=text, **flag)
    group.add_argument(
        "--config",
        type=Path,
        metavar="FILE",
        help="a TOML file of options (default: [tool.reportgen] in pyproject.toml)",
    )


def _evaluate(parser: Parser) -> None:
    parser.add_argument(
        "data",
        type=Path,
        metavar="DATA",
        help=(
            "the test set: CSV or TSV (also compressed), Parquet, Excel or JSON Lines; a folder or a "
            "quoted pattern of Parquet or CSV files; or a folder of class folders of images"
        ),
    )
    parser.add_argument("--target", metavar="COL", help="the column with the truth")
    parser.add_argument(
        "--model",
        type=Path,
        metavar="FILE",
        help=(
            "a joblib, pickle or skops file; a LightGBM, XGBoost, CatBoost, ONNX, Keras or PyTorch file; an "
            "MLflow folder; or a Hugging Face name or folder. Loading a joblib, pickle, PyTorch or MLflow "
            "model runs its code: use only files that you trust"
        ),
    )
    parser.add_argument(
        "--trust",
        nargs="*",
        metavar="TYPE",
        help="accept these unknown types in a skops file, or all of them",
    )
    parser.add_argument("--prediction", metavar="COL", help="the column of saved predictions")
    parser.add_argument(
        "--score", action="extend", nargs="+", metavar="COL", help="the column of scores, or one per class"
    )
    parser.add_argument("--train", type=Path, metavar="DATA", help="the training set, to diagnose a failure")
    _output(parser)
    _options(parser)


def _counts(parser: Parser) -> None:
    cells = {"tp": "true positives", "fp": "false positives", "fn": "false negatives", "tn": "true negatives"}
    for cell, meaning in cells.items():
        parser.add_argument(f"--{cell}", type=int, metavar="N", help=meaning)
    parser.add_argument(
        "--matrix",
        metavar="ROWS",
        help='or a whole matrix, with the truth in its rows: "50,2,1;3,40,0;0,4,30"',
    )
    parser.add_argument(
        "--classes",
        nargs="+",
        metavar="CLASS",
        help="the classes, in the matrix's order; negative first for four counts",
    )
    _output(parser)
    _options(parser, without=declared(RowOptions) | declared(FileOptions))


def _render(parser: Parser) -> None:
    parser.add_argument("report", type=Path, metavar="REPORT.json", help=_SAVED)
    _output(parser)


def _compare(parser: Parser) -> None:
    parser.add_argument(
        "old",
        type=Path,
        metavar="OLD",
        help="an archived version's folder; a report's JSON gives unpaired tests",
    )
    parser.add_argument("new", type=Path, metavar="NEW", help="the same, for the new version")
    parser.add_argument(
        "--fail-if-worse",
        action="store_true",
        help="exit with 1 if the headline metric is worse, or a requirement that was met is now missed",
    )
    _output(parser, figures=False)


def _verify(parser: Parser) -> None:
    parser.add_argument(
        "folder", type=Path, metavar="DIR", help="an archive, one model in it, or one version"
    )
    parser.add_argument("--lang", metavar="es|en", help="the language of the messages (default: es)")


def _card(parser: Parser) -> None:
    parser.add_argument("report", type=Path, metavar="REPORT.json", help=_SAVED)
    parser.add_argument("card", type=Path, metavar="README.md", help="the card; the PDF is written beside it")
    parser.add_argument(
        "--cases", action="store_true", help="keep row-level content in the PDF, although cards are public"
    )
    _output(parser, files=False)


_COMMANDS = {
    "demo": ("make a sample report, from a data set that scikit-learn ships", _output),
    "evaluate": ("evaluate a model, or its saved predictions, on a test set", _evaluate),
    "counts": ("evaluate a confusion matrix", _counts),
    "render": ("render a report's JSON again, in any format and language", _render),
    "compare": ("test whether a new version is really better than an old one", _compare),
    "verify": ("check that no archived file has changed or gone missing", _verify),
    "card": ("write a report's results into a model card", _card),
}
