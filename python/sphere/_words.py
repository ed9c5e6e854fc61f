"""Checks a user's text before it becomes a keyword of a graph."""

import re

from sphere._library import Error


def word(text: str) -> str:
    """Returns `text` if it is a single word, which cannot break out of the attribute around it."""
    if not isinstance(text, str) or not re.fullmatch(r"\w+", text, re.ASCII):
        respelt = re.sub(r"[- ]", "_", str(text))
        hint = (
            f"; did you mean {respelt!r}?"
            if isinstance(text, str) and respelt.isidentifier()
            else ""
        )
        raise Error(f"expected a word of letters, digits and '_', but got {text!r}{hint}")
    return text
