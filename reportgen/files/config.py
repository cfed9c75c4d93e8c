"""A project's options, from `[tool.reportgen]` or a TOML file of its own."""

import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from reportgen.errors import InputError, unknown

# The options that hold paths, which are relative to the file.
_PATHS = ("train", "output", "figures", "templates", "archive", "model")


def find(given: Path | None) -> Path | None:
    """The file given, or else the nearest pyproject.toml at or above the working folder."""
    nearby = (folder / "pyproject.toml" for folder in (Path.cwd(), *Path.cwd().parents))
    return given or next((file for file in nearby if file.is_file()), None)


def read(file: Path | None, valid: Collection[str]) -> dict[str, Any]:
    """Paths in it are relative to the file."""
    if file is None:
        return {}
    try:
        document = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(
            f"Cannot read the options in {file}: {getattr(error, 'strerror', error)}."
        ) from error
    own = {} if file.name == "pyproject.toml" or "tool" in document else document
    options = {
        name.replace("-", "_"): value
        for name, value in document.get("tool", {}).get("reportgen", own).items()
    }
    for name, value in options.items():
        if name not in valid:
            raise InputError(f"In {file}: {unknown('option', name, valid)}")
        if name in _PATHS:
            paths = [
                file.parent / Path(str(each)).expanduser()
                for each in (value if isinstance(value, list) else [value])
            ]
            options[name] = paths if name == "output" else paths[0]
    return options
