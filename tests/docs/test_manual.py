"""The manual's commands run, its output is real, and it agrees with the help."""

import inspect
import re
from pathlib import Path

import click
import pytest

import mlfit
from mlfit import catalogue
from mlfit.cli.commands import COMMANDS
from mlfit.cli.main import cli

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
        flag
        for each in parameters
        for flag in (*each.opts, *each.secondary_opts)
        if flag.startswith("-")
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


@pytest.mark.parametrize("name", COMMANDS)
def test_the_manual_and_the_help_list_the_same_options(name):
    sections = {text.partition("\n")[0]: text for text in PAGES["commands.md"].split("\n## ")}
    shared, own = (
        {
            flag
            for cell in re.findall(r"^\| (`-.*?) \|", sections[title], re.M)
            for flag in OPTION.findall(cell)
        }
        for title in ("Shared options", name)
    )
    assert own <= flags(name) <= own | shared
    assert shared - {"-h", "--version"} <= set().union(*map(flags, COMMANDS))


def test_the_help_and_the_manual_name_every_model(cli):
    for name, each in catalogue.MODELS.items():
        if each.command != "regress":
            assert name in re.sub(r"-\n +", "-", cli([each.command, "--help"]).out)
        if each.command in ("fit", "classify"):
            assert f"| `{name}` |" in PAGES["models.md"]


@pytest.mark.parametrize("name", [name for name in mlfit.__all__ if name.islower()])
def test_the_manual_lists_each_function_s_keywords(name):
    (row,) = re.findall(rf"^\| `{name}\(.*?\)` \|(.*)\|", PAGES["python.md"], re.M)
    parameters = inspect.signature(getattr(mlfit, name)).parameters.values()
    assert set(re.findall(r"`(\w+)`", row)) == {
        each.name for each in parameters if each.kind is each.KEYWORD_ONLY
    }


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
