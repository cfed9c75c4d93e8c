"""Joins the flags with the project's options, and reads the values that flags can only give as text."""

import argparse
import json
from pathlib import Path
from typing import Any

from reportgen.cli.parser import Parser
from reportgen.errors import InputError
from reportgen.files import config
from reportgen.options import COST_KEYS, SIGNOFF_KEYS, AllOptions, Options, declared

# Where the predictions come from. A flag for one of them overrides all three in the file.
_SOURCES = ("model", "prediction", "score")


def with_project_options(given: argparse.Namespace, commands: dict[str, Parser]) -> argparse.Namespace:
    """A flag wins over the file. Each command takes the options that it has flags for."""
    flags = commands[given.command].flags
    if "config" not in flags:
        return given
    given.config = config.find(given.config)
    stored = config.read(given.config, [name for name in commands["evaluate"].flags if name != "config"])
    overridden = _SOURCES if any(getattr(given, name, None) for name in _SOURCES) else ()
    for name, value in stored.items():
        if name not in flags or name in overridden or getattr(given, name) is not None:
            continue
        if flags[name].choices and value not in tuple(flags[name].choices or ()):
            raise InputError(
                f"In {given.config}, {name} must be one of {flags[name].choices}, not {value!r}."
            )
        if name in ("target", "prediction", "lang", "sample_weight", "cluster", "row_id", "time"):
            value = str(value)
        elif name in ("score", "groups", "trust"):
            value = (
                []
                if value is True
                else [str(each) for each in (value if isinstance(value, list) else [value])]
            )
        setattr(given, name, value)
    return given


def options(given: argparse.Namespace) -> dict[str, Any]:
    chosen = {
        name: value for name in declared(AllOptions) if (value := getattr(given, name, None)) is not None
    }
    if isinstance(chosen.get("threshold"), str):
        chosen["threshold"] = _number("--threshold", chosen["threshold"])
    if isinstance(costs := chosen.get("costs"), list):
        pairs = _pairs("--costs", costs, COST_KEYS)
        chosen["costs"] = {kind: _number("--costs", str(cost)) for kind, cost in pairs.items()}
    if isinstance(signoff := chosen.get("signoff"), list):
        chosen["signoff"] = _pairs("--signoff", signoff, SIGNOFF_KEYS)
    if isinstance(names := chosen.get("class_names"), list):
        names = comma_list([str(name) for name in names])
        mapping = names[0].startswith("{") or all("=" in name.strip("<>=") for name in names)
        chosen["class_names"] = _pairs("--class-names", names, ()) if mapping else names
    if (notes := notes_file(given)) is not None:
        from reportgen.files.delimited import read_text

        chosen["notes"] = read_text(notes, None)
    Options.of(chosen)  # Refuses a bad value before any slow work.
    return chosen


def notes_file(given: argparse.Namespace) -> Path | None:
    """`--notes` is the text itself, or a file that holds it. A name too long for the system is text."""
    notes = str(getattr(given, "notes", None) or "")
    return (
        Path(notes)
        if notes.endswith((".md", ".txt")) and len(notes) < 250 and Path(notes).is_file()
        else None
    )


def comma_list(values: list[str]) -> list[str]:
    """`a b` and `a,b` are the same list."""
    return (
        [part.strip() for part in values[0].split(",")]
        if len(values) == 1 and not values[0].startswith("{")
        else values
    )


def matrix(text: str) -> Any:
    return (
        _json("--matrix", text)
        if text.lstrip().startswith("[")
        else [row.replace(",", " ").split() for row in text.split(";")]
    )


def _json(flag: str, text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{flag} is not valid JSON: {error}.") from error


def _pairs(flag: str, items: list[Any], keys: tuple[str, ...]) -> dict[str, Any]:
    joined = [str(item) for item in items]
    if joined and joined[0].lstrip().startswith("{"):
        return dict(_json(flag, " ".join(joined)))
    for key in keys:  # fp=1,fn=5 is two pairs; fp=0,5 is one.
        joined = [part for item in joined for part in item.replace(f",{key}=", f"\0{key}=").split("\0")]
    if not all("=" in item for item in joined):
        raise InputError(f"{flag} takes KEY=VALUE pairs, such as {' '.join(f'{key}=...' for key in keys)}.")
    return {
        key.strip(): value
        for key, _, value in (item.rpartition("=") if not keys else item.partition("=") for item in joined)
    }


def _number(flag: str, text: str) -> float:
    try:
        return float(text.replace(",", "."))
    except ValueError as error:
        raise InputError(f"{flag} takes a number, not {text!r}.") from error
