"""The entry point: finds the command, and turns every ending into its exit code."""

from __future__ import annotations

import gc
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

import click

from mlfit.cli.commands import COMMANDS, command
from mlfit.cli.console import say, to_stderr
from mlfit.cli.help import CONTEXT, Examples
from mlfit.errors import MlfitError, UsageError, quoted, suggestion
from mlfit.kernel import kernel
from mlfit.report.secrets import hidden
from mlfit.version import __version__

_COMPLETION = "_MLFIT_COMPLETE"


class _Commands(Examples, click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in COMMANDS:
            return command(cmd_name)
        if ctx.resilient_parsing:
            return None
        hint = (
            f" To fit it: mlfit fit {cmd_name}"
            if os.path.isfile(cmd_name)
            else suggestion(cmd_name, COMMANDS)
        )
        raise UsageError(f"there is no command {quoted(cmd_name)}.{hint}")


@click.group(
    cls=_Commands,
    context_settings=CONTEXT,
    epilog="""
    mlfit fit samples/penguins.csv -c body_mass_g -g species
    seq 10 | mlfit fit --get variance.unbiased
    mlfit simulate
    """,
)
@click.version_option(
    f"{__version__} ({'with' if kernel() else 'without'} the compiled fast path)",
    message="mlfit %(version)s",
)
def cli() -> None:
    """Maximum-likelihood estimates from CSV, each beside its unbiased form and its uncertainty.

    Exit codes: 0 done, 1 a gate failed, 2 wrong usage, 3 bad input or output.
    """


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit code."""
    try:
        with cli.make_context("mlfit", list(arguments)) as context:
            return cli.invoke(context) or 0
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        to_stderr(f"{error.format_message()}\n")
        return 2
    except click.UsageError as error:
        path = error.ctx.command_path if error.ctx else "mlfit"
        message = hidden(error.format_message(), arguments)
        say("error", f"{' '.join(message.split())} See {path} --help")
        return 2
    except MlfitError as error:
        say("error", hidden(str(error), arguments))
        return 2 if isinstance(error, UsageError) else 3
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        return 141
    except MemoryError:
        say("error", "there is not enough memory for this input")
        return 3
    except Exception as error:  # exit 1 must only ever mean that a gate failed
        if os.environ.get("MLFIT_TRACEBACK"):
            raise
        message = f"unexpected {type(error).__name__}: {error}. MLFIT_TRACEBACK=1 shows where"
        say("error", hidden(message, arguments))
        return 3


def main() -> NoReturn:
    # BLAS threads inside the reader's own threads only fight them for the cores.
    for library in ("OPENBLAS", "MKL", "OMP"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    # Arrow's own allocator keeps what it frees from numpy, which costs a sixth more memory.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Freeing one large block teaches glibc to reuse the memory of numpy's temporaries, where it
    # would otherwise hand each back to the kernel and fault it in again.
    bytes(8 << 20)
    gc.set_threshold(100_000)  # imports and results make many objects, and next to no cycles
    # Pictures go to files, and matplotlib will not load under a notebook's backend that it lacks.
    os.environ.pop("MPLBACKEND", None)
    for ending in signal.Signals:  # Windows has no SIGHUP, and nohup ignores it
        if ending.name in ("SIGTERM", "SIGHUP") and signal.getsignal(ending) != signal.SIG_IGN:
            signal.signal(ending, lambda number, frame: sys.exit(128 + number))  # so as to clean up
    if instruction := os.environ.get(_COMPLETION):
        from mlfit.cli.shells import complete

        sys.exit(complete(cli, _COMPLETION, instruction))
    status = run(sys.argv[1:])
    with suppress(OSError, AttributeError):
        sys.stderr.flush()
    os._exit(status)  # does not wait for threads that Ctrl-C or an error left at work
