"""Recognises keys, addresses on a network, and secrets by their form."""

import re

PRIVATE = re.compile(
    r"""
      (?<![\w.+-])[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+                     # e-mail address
    | (?<!\w)(?:https?://|www\.)\S+                                     # link, which may carry a token
    | (?<![\w@])@\w{2,}                                                 # handle
    | (?<![\w/])(?:~?/[\w.-]+(?:/[\w.-]+)+|[A-Za-z]:\\\S+)              # absolute path
    | \b[A-Z]{2}\d{2}(?:[ -]?[A-Z0-9]{4}){3,7}(?:[ -]?\d{1,3})?\b       # IBAN
    | \b\d{1,3}(?:\.\d{1,3}){3}\b                                       # IP address
    | \b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b          # UUID
    | (?<![\w-])(?<!\d[.,])(?!\d{4}-\d\d-\d\d(?![\d-])|\d\d[-.]\d\d[-.]\d{4}\b)  # no date, but
      \+?\(?\d(?:[ .()-]{0,2}\d){6,}\w*                                 # a phone, card or account number
    | \b(?=[\w-]{0,40}?\d{7})[\w-]+                                     # a key with a long run of digits
    | \b(?:sk|pk|ghp|hf|xox\w)[-_][\w-]{12,}                            # an access token
    """,
    re.VERBOSE,
)
_SECRET_NAME = re.compile(
    r"secret|passw|pwd|credential|auth|api_?key|(?:^|_)(?:key|token|user|username|login|dsn|ur[li]|path|dir|file|host)$",
    re.IGNORECASE,
)


def is_public_parameter(name: str, value: object) -> bool:
    """Numbers, switches and plain words. Any other text could be a path, a host or a key."""
    if _SECRET_NAME.search(name):
        return False
    if isinstance(value, str):
        return re.fullmatch(r"[a-z][a-z_:-]{0,22}\d?", value) is not None
    if isinstance(value, tuple | list):
        return len(value) <= 8 and all(isinstance(item, int | float) for item in value)
    return value is None or isinstance(value, bool | int | float)
