"""Running a task and delivering its answer: output, files, messages and the exit code."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from mlfit.cli.bearing import beside_the_point
from mlfit.cli.console import has_colour, is_terminal, say, to_stderr, to_stdout
from mlfit.cli.file_checks import refuse_overwriting
from mlfit.cli.plotting import drawn, require_drawable
from mlfit.cli.progress import ProgressBar
from mlfit.cli.require import Gate
from mlfit.core.numerics.arrays import quietly
from mlfit.core.results.report import Report
from mlfit.core.results.result import Notice, nulled
from mlfit.core.results.row_stream import Stream
from mlfit.core.results.select import Path
from mlfit.core.spec.option import declared
from mlfit.errors import UsageError
from mlfit.modelfile.checksum import MODEL_COMMANDS
from mlfit.modelfile.write import document
from mlfit.options import Output
from mlfit.pipeline.arguments import checked, without
from mlfit.pipeline.look_up import look_up
from mlfit.pipeline.run_settings import Settings
from mlfit.report.atomic_files import Staging
from mlfit.report.formats import DELIMITERS, Style, bare
from mlfit.report.pages.terminal import Terminal

_MOST_MESSAGES, _MOST_REQUIRED = 20, 4


class Delivery(Output):
    @staticmethod
    def taken_from(given: dict[str, Any]) -> Delivery:
        """Remove the output options from `given`, which leaves the task's."""
        taken = checked({name: given.pop(name, None) for name in declared(Output)}, Output)
        if taken.get("save") == "-":
            raise UsageError("--save needs a file; -f json writes the document to standard output")
        return Delivery(**without(taken, "output") if taken.get("output") == "-" else taken)

    def report(
        self,
        task: Callable[[Settings], Report],
        reads: Sequence[str],
        replaceable: Sequence[str] = (),
        is_gate: bool = False,
    ) -> int:
        """`reads` may not be overwritten, and `replaceable` only by --save.

        A few paths of --require are printed alone, unless the task `is_gate`, with its own verdict.
        """
        paths, gates = list(map(Path.parse, self.get)), list(map(Gate.parse, self.require))
        asked = [*paths, *(gate.path for gate in gates)]
        self._refuse_overwriting(reads, replaceable)
        require_drawable(self.plot)
        if self.view and not self.plot:
            raise UsageError(
                "--view says what --plot draws; add --plot FILE, or --plot - for the terminal"
            )
        is_bare = bool(paths) and not self.format
        if not (paths or self.format or self.plot or is_gate) and len(set(asked)) <= _MOST_REQUIRED:
            paths = list(dict.fromkeys(asked))
        everything = not paths or bool(self.save or self.plot)
        intervals = everything or any(path.needs_intervals for path in asked)
        with self._progress() as bar:
            report = task(
                Settings(
                    intervals,
                    bool(self.plot),
                    self.view or "fit",
                    None if everything else frozenset(path.stem for path in asked),
                    bar.update,
                    everything or any(path.needs_corrections for path in asked),
                    tuple(filter(None, (path.share for path in asked))),
                )
            )

        found = {path: look_up(path, report) for path in asked}
        failures = [
            each for gate in gates for each in gate.failures(report.table, found[gate.path][0])
        ]
        style = replace(self._style("table"), unmet=_abridged(failures))
        failures += [f"--fail-on {name}" for name in report.failed_data_gates]
        if paths:
            columns = [nulled(found[path][0]) for path in paths]
            names = [path.text for path in paths]
            text, notices = (bare(columns), []) if is_bare else style.values(report, names, columns)
        else:
            text, notices = style.whole(report)
        picture = b""
        if self.plot:
            beside_table = style.format == "table" and not paths
            terminal = (
                style.terminal
                if beside_table
                else replace(style.terminal, colour=has_colour(sys.stderr))
            )
            picture, doubts = drawn(report.panels, self.plot, terminal)
            notices += doubts
            if self.plot == "-" and beside_table:
                text = [*text, picture]
            elif self.plot == "-":
                to_stderr(picture.decode())
        values = {path: each for path, (each, _) in found.items()}
        hidden = beside_the_point(report, values) if paths else set()
        shows_all = style.format in ("json", *DELIMITERS) or is_bare
        warnings = [
            *(
                each
                for each in report.warnings
                if self._is_too_strict([each])
                or (each.code not in hidden and (shows_all or not each.is_aside))
            ),
            *(each for _, unseen in found.values() for each in unseen),
            *notices,
        ]
        errors = [result.failure for result in report.table.failures()]
        failed = bool(errors) or self._is_too_strict(warnings)
        # A stale report must not pass for this run's, but a whole model is worth more than a part.
        is_model = style.format == "json" and not paths and report.command in MODEL_COMMANDS
        withheld = self._files() if failed else {}
        if not is_model:
            withheld.pop("-o", None)
        try:
            self._write(report, text, picture, withheld)
        finally:
            if not isinstance(sys.exc_info()[1], BrokenPipeError | KeyboardInterrupt):
                self._tell(warnings, errors, failed, withheld)
                _say_some("failed", failures)
        return 3 if failed else int(bool(failures or report.drifted))

    @quietly
    def stream(
        self,
        task: Callable[[Settings], Stream],
        reads: Sequence[str],
        workers: int,
        seed_given: bool = True,
    ) -> int:

        if (
            self.get
            or self.require
            or self.save
            or self.plot
            or self.format not in (None, *DELIMITERS)
        ):
            raise UsageError(
                "rows come only as csv or tsv, with no --get, --require, --save or --plot"
            )
        self._refuse_overwriting(reads, ())
        style = self._style("csv")
        writer = style.writer()
        with Staging() as staging:
            with self._progress(style.on_terminal) as bar:
                stream = task(Settings(progress=bar.update))
                if not seed_given and not self.quiet:
                    say("seed", str(stream.seed))
                self._send(writer.pieces(stream, workers), staging)
            warnings = [*stream.warnings, *writer.notices]
            failed = self._is_too_strict(warnings)
            if not failed:
                staging.commit()
        self._tell(warnings, [], failed, self._files() if failed else {})
        return 3 if failed else 0

    def _write(
        self, report: Report, text: Iterable[bytes], picture: bytes, withheld: Collection[str]
    ) -> None:
        if "-o" in withheld:
            return
        with Staging() as staging:
            if self.save and "--save" not in withheld:
                staging.write(self.save, document(report))
            if self.plot and self.plot != "-" and "--plot" not in withheld:
                staging.write(self.plot, [picture])
            try:
                self._send(text, staging)
            except BrokenPipeError:
                staging.commit()  # `| head` is no reason to lose the model
                raise
            staging.commit()

    def _send(self, pieces: Iterable[bytes], staging: Staging) -> None:
        if self.output:
            staging.write(self.output, pieces)
        else:
            to_stdout(pieces)

    def _is_too_strict(self, notices: Sequence[Notice]) -> bool:
        return self.strict and not all(each.is_note for each in notices)

    def _tell(
        self,
        warnings: Sequence[Notice],
        errors: Sequence[str],
        failed: bool,
        withheld: Mapping[str, str],
    ) -> None:
        for notice in dict.fromkeys(warnings):
            if not self.quiet or self._is_too_strict([notice]):
                say(
                    "note" if notice.is_note else "warning",
                    f"{notice.source}: {notice.message}" if notice.source else notice.message,
                )
        _say_some("error", errors)
        if failed and not errors:
            say("error", "--strict makes a warning an error")
        if withheld:
            say("error", f"nothing was written to {' or '.join(withheld.values())}")

    def _files(self) -> dict[str, str]:
        named = {"-o": self.output, "--save": self.save, "--plot": self.plot}
        return {option: path for option, path in named.items() if path is not None and path != "-"}

    def _refuse_overwriting(self, reads: Sequence[str], replaceable: Sequence[str]) -> None:
        files = self._files()
        refuse_overwriting(files, reads)
        refuse_overwriting(
            {option: files[option] for option in files.keys() - {"--save"}}, replaceable
        )

    def _progress(self, shares_screen: bool = False) -> ProgressBar:
        return ProgressBar(is_terminal(sys.stderr) and not (self.quiet or shares_screen))

    def _style(self, default: str) -> Style:
        screen = None if self.output else sys.stdout
        terminal = Terminal(shutil.get_terminal_size().columns, has_colour(screen))
        return Style(self.format or default, self.digits, self.raw, terminal, is_terminal(screen))


def _abridged(messages: Sequence[str]) -> list[str]:
    rest = len(messages) - _MOST_MESSAGES
    return [*messages[:_MOST_MESSAGES], *[f"and {rest:,} more"] * (rest > 0)]


def _say_some(kind: str, messages: Sequence[str]) -> None:
    for message in _abridged(messages):
        say(kind, message)
