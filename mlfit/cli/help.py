"""Help with its examples first, and its options in groups."""

from __future__ import annotations

import inspect
from typing import Any

import click

from mlfit.core.spec.option import SECTIONS, other
from mlfit.report.atomic_files import writing_to

CONTEXT = {"help_option_names": ["-h", "--help"], "max_content_width": 100}


class HelpedOption(click.Option):
    def __init__(self, *args: Any, section: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.section = section


class Examples(click.Command):
    """Prints the epilog as command lines, which must not be rewrapped."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with writing_to("the output"):  # of --help and --version
            return super().parse_args(ctx, args)

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_usage(ctx, formatter)
        with formatter.section("Examples"):
            for line in inspect.cleandoc(self.epilog or "").splitlines():
                formatter.write(f"  {line}\n")
        self.format_help_text(ctx, formatter)
        self.format_options(ctx, formatter)


class Command(Examples):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        records = [(each, each.get_help_record(ctx)) for each in self.get_params(ctx)]
        for section in SECTIONS:
            rows = [
                record
                for each, record in records
                if record
                and isinstance(each, click.Option)
                and getattr(each, "section", other) == section
            ]
            if rows:
                with formatter.section(section):
                    formatter.write_dl(rows, col_max=26)
