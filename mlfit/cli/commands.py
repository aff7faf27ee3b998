"""The commands, with their arguments and help. Their options come from the table of options."""

from __future__ import annotations

from functools import cache
from typing import Any

import click

from mlfit.catalogue import LOSSES
from mlfit.cli.completion import complete_columns
from mlfit.cli.help import CONTEXT, Command, HelpedOption
from mlfit.core.spec.option import Option
from mlfit.options import options_of

# Each one's arguments, what it does, and examples.
COMMANDS = {
    "fit": (
        "[FILE]...",
        """Fit a distribution to each column.

        Several files are one dataset. With no FILE, or with -, read standard input.
        """,
        """
        mlfit fit samples/penguins.csv -c body_mass_g -g species
        seq 10 | mlfit fit --get variance.unbiased
        mlfit fit samples/fans.csv -c hours -m weibull --censored status=0
        mlfit fit samples/morley.csv -c Speed --random Expt
        mlfit fit samples/morley.csv -c Speed --require 'mean.upper<900'
        """,
    ),
    "compare": (
        "[FILE]...",
        """Rank distributions for each column, best first.

        The ranking is by AIC. Saved, the best one is the model. FILEs may be saved models instead.
        """,
        """
        mlfit compare samples/ethanol.csv -c NOx
        mlfit compare samples/faithful.csv -c waiting -m gaussian,gamma,mixture
        """,
    ),
    "regress": (
        "[FILE]...",
        """Fit a distribution that depends on inputs.

        A text input becomes indicators against its first label.
        """,
        """
        mlfit regress samples/ethanol.csv -y NOx -x E --degree 4
        mlfit regress samples/penguins.csv -y body_mass_g -x species,sex -m gamma
        mlfit regress samples/doctors.csv -y deaths -x smoke -m poisson \\
          --offset 'log(years)'
        mlfit regress samples/ethanol.csv -y NOx --formula 'a*E^b' --start a=2,b=1
        """,
    ),
    "classify": (
        "[FILE]...",
        "Fit the probability of each class.",
        """
        mlfit classify samples/iris.csv -y Species -m lda --folds 5
        mlfit classify samples/penguins.csv -y sex -x body_mass_g -m softmax
        """,
    ),
    "loss": (
        "KIND [FILE]...",
        """The loss of another program's predictions.

        KIND is squared, cross-entropy or density.
        """,
        """
        printf 'y,f\\n1,1.5\\n3,2\\n' | mlfit loss squared -y y --predicted f
        printf 'y,cat,dog\\ncat,.9,.1\\n' |
          mlfit loss cross-entropy -y y --predicted cat,dog
        """,
    ),
    "diff": (
        "[FILE]...",
        """Measure the change from OLD to NEW.

        Give two FILEs, each of which may be a folder or a quoted pattern of runs; or one, with --by
        or --along. Runs that both sides have are paired. Exits 1 on a change that is clearly beyond
        the tolerance.
        """,
        """
        mlfit diff samples/penguins.csv -c body_mass_g --by species --direction down
        printf '%s\\n' 20.1 19.8 20.3 > old.txt
        printf '%s\\n' 20.2 19.9 20.0 > new.txt
        mlfit diff old.txt new.txt --tolerance 5% -f markdown
        """,
    ),
    "simulate": (
        "[FILE]...",
        """Measure bias by fitting many simulated datasets.

        With a regression in --from, FILE has the inputs for which new targets are drawn.
        """,
        """
        mlfit simulate -n 2,5,30 -p mean=3 -p variance=4
        mlfit simulate -n 4 --each | mlfit fit -c variance,variance.unbiased
        mlfit regress samples/formaldehyde.csv -y optden -m gamma --save m.json
        mlfit simulate --from m.json samples/formaldehyde.csv --trials 200
        """,
    ),
    "show": (
        "MODEL",
        "Print a saved model.",
        "mlfit fit samples/morley.csv -c Speed -f json | mlfit show - --get mean",
    ),
    "merge": (
        "MODEL...",
        """Make one model from the models of shards.

        The result is what one fit over their rows, in this order, gives.
        """,
        """
        seq 1 50 | mlfit fit --save a.json
        seq 51 99 | mlfit fit --save b.json
        mlfit merge a.json b.json --save all.json
        """,
    ),
    "predict": (
        "MODEL [FILE]...",
        "Print each row with a saved model's predictions.",
        """
        mlfit regress samples/faithful.csv -y waiting --save model.json
        printf 'eruptions\\n2.5\\n4\\n' | mlfit predict model.json
        """,
    ),
    "score": (
        "MODEL [FILE]...",
        """A saved model's loss on new data.

        The model's -g, -w, --where, --na, --unit, ranges and truncation apply unless given again.
        """,
        """
        mlfit classify samples/iris.csv -y Species --save model.json
        mlfit score model.json samples/iris.csv --require 'accuracy>0.9'
        """,
    ),
    "check": (
        "MODEL [FILE]...",
        """Test whether new data has drifted from a saved model.

        Exits 1 on drift. The model's -g, -w, --where, --na, --unit, ranges and truncation apply
        unless given again.
        """,
        """
        mlfit fit samples/morley.csv -c Speed --where Expt=2 --save baseline.json
        mlfit check baseline.json samples/morley.csv --where Expt=3 --tolerance 5%
        """,
    ),
    "sample": (
        "MODEL",
        "Draw rows from a saved distribution.",
        "mlfit fit samples/iris.csv -f json | mlfit sample - -n 5 --seed 1",
    ),
}

_PATH = click.Path(readable=False)
_ARGUMENTS: dict[str, tuple[str, dict[str, Any]]] = {
    "[FILE]...": ("files", {"nargs": -1, "type": _PATH}),
    "MODEL": ("saved", {"type": _PATH}),
    "MODEL...": ("models", {"nargs": -1, "required": True, "type": _PATH}),
    "KIND": ("kind", {"type": click.Choice(LOSSES, case_sensitive=False)}),
}


@cache
def command(name: str) -> Command:
    def run(**given: Any) -> int:
        from mlfit.cli.runners import run

        return run(name, given)

    arguments, help, examples = COMMANDS[name]
    parameters: list[click.Parameter] = [
        click.Argument([_ARGUMENTS[each][0]], metavar=each, **_ARGUMENTS[each][1])
        for each in arguments.split()
    ]
    parameters += [_option(*each, name) for each in options_of(name).items()]
    return Command(name, CONTEXT, run, parameters, help, examples)


def _option(name: str, option: Option, command: str) -> HelpedOption:
    """Values stay text for the tasks to check, so that Python callers get the same checks."""
    value, help = option.spelling.rpartition(" ")[2], option.helps[command]
    settings: dict[str, Any] = {"metavar": value, "multiple": option.kind.repeats}
    if option.kind.parser == "switch":
        settings = {"is_flag": True, "default": option.kind.default}
    elif value in ("FILE", "MODEL"):
        settings["type"] = _PATH
    elif value in ("COL", "COLS"):
        settings["shell_complete"] = complete_columns
    elif name == "model" or option.kind.parser == "choice":
        offered = option.kind.limits or help.rpartition(": ")[2].rstrip(".").split(", ")
        settings["shell_complete"] = lambda _, __, typed: [
            c for c in offered if c.startswith(typed)
        ]
    return HelpedOption([*option.flags(name), name], help=help, section=option.section, **settings)
