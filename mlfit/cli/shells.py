"""Handing completions to a shell, so that a column's name stays text on the command line."""

from __future__ import annotations

import os
import re

import click
from click.shell_completion import (
    BashComplete,
    CompletionItem,
    FishComplete,
    add_completion_class,
    shell_complete,
)

_SPECIAL = re.compile(r"[^\w,.+/@%\-\x80-\U0010ffff]")
# What each quote does not protect, and the patterns that click's script would expand.
_SPECIAL_WITHIN = {"'": re.compile(r"['\\*?\[]"), '"': re.compile(r'["$`!\\*?\[]')}
_BEFORE_OPEN_QUOTE = re.compile(r"""(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^'"\\])*""")


class _Bash(BashComplete):
    """Bash inserts a completion as it stands, where zsh and fish quote it."""

    def get_completions(self, args: list[str], incomplete: str) -> list[CompletionItem]:
        items, line = super().get_completions(args, incomplete), os.environ["COMP_WORDS"]
        closed = _BEFORE_OPEN_QUOTE.match(line)
        rest = line[closed.end() :] if closed else ""
        if special := _SPECIAL_WITHIN.get(rest[:1]):
            # Bash replaces only what follows the open quote, and closes it by rules of its own.
            kept = len(incomplete) - len(rest[1:])
            offered = (each.value[kept:] for each in items if each.type == "plain")
            return [each for each in items if each.type != "plain"] + [
                CompletionItem(text) for text in offered if not special.search(text)
            ]
        # Backslashes are doubled, since the script's `read` takes one of each pair.
        return [
            CompletionItem(_SPECIAL.sub(r"\\\g<0>", each.value).replace("\\", "\\\\"), each.type)
            for each in items
        ]


class _Fish(FishComplete):
    """Click's script would cut a list of columns at its first comma."""

    source_template = FishComplete.source_template.replace('split ","', 'split -m 1 ","')


def complete(command: click.Command, variable: str, instruction: str) -> int:
    add_completion_class(_Bash)
    add_completion_class(_Fish)
    return shell_complete(command, {}, "mlfit", variable, instruction)
