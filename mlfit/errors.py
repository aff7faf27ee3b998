"""The faults that mlfit reports, and help in wording them."""

from collections.abc import Collection, Iterable, Sequence
from itertools import islice


class MlfitError(Exception):
    """Anything that stops mlfit from giving a result."""


class UsageError(MlfitError):
    """An option is wrong whatever the data: exit 2."""


class InputError(MlfitError):
    """The input cannot be read or fitted, or the output cannot be written: exit 3."""


class FitError(InputError):
    """One column or group has no estimate, though others may."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)  # both, so that it pickles
        self.code = code

    def __str__(self) -> str:
        return str(self.args[1])


def require_option(holds: bool, message: str) -> None:
    if not holds:
        raise UsageError(message)


def require_known(given: Iterable[str], known: Collection[str], owner: str) -> None:
    for name in given:
        if name not in known:
            raise UsageError(f"{owner} has no parameter {quoted(name)}.{suggestion(name, known)}")


def quoted(text: str, most: int = 60) -> str:
    """A user's text inside a message, shortened if it would swamp it."""
    return f"'{text}'" if len(text) <= most else f"'{text[:most]}…'"


def typed_as(text: str) -> str:
    """A user's text, whole, as a shell takes it for one argument."""
    if text.isprintable():
        return "'" + text.replace("'", "'\\''") + "'"
    escaped = (
        char
        if char.isprintable() and char not in "'\\"
        else "".join(f"\\{byte:03o}" for byte in char.encode(errors="replace"))
        for char in text
    )
    return f"$'{''.join(escaped)}'"


def listed(names: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(quoted(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def counted(number: float, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def extra(name: str) -> str:
    """Completes "needs". mlfit is on no package index, so the command must name a path."""
    return f"the extra mlfit[{name}]: pip install '.[{name}]' in a clone"


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence, with its leading space, that offers the nearest known name or the choices."""
    from difflib import get_close_matches

    names = list(islice(known, 20_000))
    by_folded = {each.casefold(): each for each in reversed(names)}
    if close := get_close_matches(name.casefold(), by_folded, n=1):
        return f" Did you mean {quoted(by_folded[close[0]])}?"
    return f" Choose from {listed(names, 14)}." if names else ""
