"""Writes docs/options.md from the table of options: `python tests/docs/options_page.py`."""

import re
from pathlib import Path

from mlfit.core.spec.option import SECTIONS, declared
from mlfit.options import HOLDERS

PATH = Path(__file__).resolve().parents[2] / "docs/options.md"
MOST_NAMED = 6
HEAD = """# Options

`mlfit COMMAND --help` lists a command's own. Where none is named below, most commands take
the option. [Models](models.md) has the names for `-m`.
`python tests/docs/options_page.py` writes this page.
"""


def described(commands, text):
    text = re.sub(r" One of: .*", "", text)
    text = re.sub(r"'([^' ]*[(<\[=|][^' ]*)'|(--[a-z-]+)", lambda m: f"`{m[0]}`", text)
    return text if len(commands) > MOST_NAMED else f"*{', '.join(commands)}:* {text}"


def page():
    found = {}
    for name, option in (each for holder in HOLDERS for each in declared(holder).items()):
        value = option.spelling.rpartition(" ")[2] * (option.kind.parser != "switch")
        spelling = f"{', '.join(option.flags(name))} {value}".strip()
        _, texts = found.setdefault(spelling, (option.section, {}))
        for command, text in option.helps.items():
            texts.setdefault(text, []).append(command)
    lines = [HEAD]
    for section in SECTIONS:
        lines.append(f"## {section}\n")
        lines += [
            f"- `{spelling}` {' '.join(described(own, text) for text, own in texts.items())}"
            for spelling, (where, texts) in found.items()
            if where == section
        ]
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PATH.write_text(page(), encoding="utf-8")
