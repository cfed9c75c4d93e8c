"""The command's entry point: arguments in, exit status out."""

import gc
import io
import sys
import traceback
from typing import NoReturn

from reportgen.cli import parser, settings
from reportgen.errors import InputError

BAD_INPUT, BUG, INTERRUPTED = 2, 3, 130


def main(arguments: list[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        given = settings.with_project_options(*parser.parse(arguments))
        from reportgen.cli import commands

        return commands.run(given)
    except InputError as error:
        message = "".join(letter if letter.isprintable() else " " for letter in str(error))
        print(f"reportgen: error: {message}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception:  # noqa: BLE001  A bug gets its own exit status, so that CI does not take it for a verdict.
        traceback.print_exc()
        print(
            "reportgen: this is a bug in reportgen. Please report it with the lines above.", file=sys.stderr
        )
        return BUG


def run() -> NoReturn:
    # Importing a library, or laying out a PDF, makes many lasting objects. Collecting garbage among them
    # takes a fifth of the time, and the command has the process to itself.
    gc.set_threshold(1_000_000)
    status = main()
    gc.freeze()  # Spares the interpreter a last collection.
    sys.exit(status)
