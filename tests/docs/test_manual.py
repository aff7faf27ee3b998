"""The manual's commands run, its output is real, and it agrees with the help."""

import inspect
import re
import runpy
from pathlib import Path

import click
import pytest

import mlfit
from mlfit import catalogue
from mlfit.cli.commands import COMMANDS
from mlfit.cli.main import cli
from mlfit.core.spec.option import flag

pytestmark = pytest.mark.usefixtures("folder")

ROOT = Path(__file__).resolve().parents[2]
PAGES = {
    page.name: page.read_text(encoding="utf-8")
    for page in (*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md")))
}
EXAMPLE = re.compile(r"```sh\n(.*?)```\n(?:\n```text\n(.*?)```\n)?", re.S)
OPTION = re.compile(r"(?<![\w-])--?[a-z][a-z-]*")


def command(name):
    return cli.get_command(click.Context(cli), name)


def flags(name):
    parameters = command(name).get_params(click.Context(command(name)))
    return {
        spelt
        for each in parameters
        for spelt in (*each.opts, *each.secondary_opts)
        if spelt.startswith("-")
    }


@pytest.mark.parametrize(
    "page", [name for name, text in PAGES.items() if "```sh" in text and name != "recipes.md"]
)
def test_examples_run_and_print_what_is_shown(shell, page):
    for script, shown in EXAMPLE.findall(PAGES[page]):
        if script.startswith("python3 -m venv"):  # all but the installing, which .ci/run does
            script = script.splitlines()[0].rpartition(".venv/bin/")[2]
        ran = shell(script)
        assert ran.status == 0, script + ran.err
        assert ran.out == shown or not shown, script


def test_the_python_example_runs():
    (script,) = re.findall(r"```python\n(.*?)```", PAGES["python.md"], re.S)
    names = {}
    exec(script, names)
    assert len(names["predictions"]) == 344


@pytest.mark.parametrize("name", COMMANDS)
def test_the_help_s_examples_run(shell, name):
    assert f"mlfit {name}" in command(name).epilog
    assert shell(inspect.cleandoc(command(name).epilog)).status == 0


def test_the_page_of_options_is_that_of_the_table_of_options():
    page = runpy.run_path(str(Path(__file__).with_name("options_page.py")))["page"]()
    assert PAGES["options.md"] == page
    spelt = " ".join(re.findall(r"^- `(.*?)`", page, re.M))
    assert set(OPTION.findall(spelt)) == set().union(*map(flags, COMMANDS)) - {"-h", "--help"}


def test_the_help_and_the_manual_name_every_model(cli):
    for name, each in catalogue.MODELS.items():
        if each.command != "regress":
            assert name in re.sub(r"-\n +", "-", cli([each.command, "--help"]).out)
        if each.command in ("fit", "classify"):
            assert f"| `{name}` |" in PAGES["models.md"]


@pytest.mark.parametrize("name", [name for name in mlfit.__all__ if name.islower()])
def test_each_function_is_in_the_manual_and_takes_its_command_s_options(name):
    assert f"`{name}(" in PAGES["python.md"]
    parameters = inspect.signature(getattr(mlfit, name)).parameters.values()
    for each in parameters:
        assert each.kind is not each.KEYWORD_ONLY or {flag(each.name), f"-{each.name}"} & flags(
            name
        )


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    folder = ROOT if (ROOT / page).exists() else ROOT / "docs"
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", PAGES[page]):
        target = folder / (path or page)
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [title.lower().replace(" ", "-") for title in titles]
    assert page == "README.md" or f"{page})" in PAGES["README.md"]
