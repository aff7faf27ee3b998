"""Model files, their schema, and the promise that old ones keep opening."""

import io
import json
import math
import zlib
from importlib.resources import files

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlfit.catalogue import LOSSES, MODELS
from mlfit.core.results.report import Report
from mlfit.core.results.result import Result
from mlfit.modelfile.read import load
from mlfit.modelfile.write import document as pieces

pytestmark = pytest.mark.usefixtures("folder")

# How each file in fixtures/format-1 was made: the command, its sample, and its options.
SAVED = {
    "gaussian": ("fit", "penguins", "-c body_mass_g -g sex --where 'year>2007' --quantiles 0.5"),
    "sketch": ("fit", "penguins", "-c body_mass_g -g sex --quantiles 0.5"),
    "gaussian-fixed": ("fit", "morley", "-c Speed -w Expt --fix mean=792.458"),
    "categorical": ("fit", "penguins", "-c island --smoothing 0.5"),
    "multivariate": ("fit", "iris", "-c 1-3 -m multivariate"),
    "markov": ("fit", "penguins", "-c island -m markov --sequence year"),
    **{
        name: ("fit", "ethanol", f"-c NOx -m {name}")
        for name in ("lognormal", "exponential", "gamma", "weibull")
    },
    "beta": ("fit", "iris", "-c Petal.Width --where Species=setosa -m beta"),
    "student-t": ("fit", "iris", "-c Sepal.Width -m student-t"),
    **{
        name: ("fit", "faithful", f"-c waiting -m {name}")
        for name in ("poisson", "negative-binomial", "mixture")
    },
    **{
        name: ("fit", "ethanol", f"-c NOx -m {name}")
        for name in ("uniform", "pareto", "laplace", "logistic", "loglogistic", "gumbel")
    },
    **{
        name: ("fit", "smokers", f"-c cigs -m {name}")
        for name in ("zi-poisson", "zi-negative-binomial")
    },
    "summed-density": (
        "fit",
        "morley",
        "-c Expt --density x^-a --counts --start a=2 --bound a=1.1.. --truncated 1..",
    ),
    "at": (
        "regress",
        "indomethacin",
        "-y pancreatitis -x rx,risk -m binomial --baseline rx=placebo --at rx=placebo,risk=2",
    ),
    "binomial": ("fit", "morley", "-c Expt -m binomial --fix trials=6"),
    "gev": ("fit", "morley", "-c Speed -m gev --derive 'level=quantile(0.99)'"),
    "gpd": ("fit", "morley", "-c Speed --where 'Speed>850' -m gpd --fix location=850"),
    "censored": ("fit", "ethanol", "-c NOx -m weibull --censored 'NOx>3.5' --truncated 0.3.."),
    "let": ("fit", "faithful", "-c waiting --let mean=a*eruptions --start a=20"),
    "prior": ("fit", "morley", "-c Speed --prior 'mean=gaussian(mean=800,variance=100)'"),
    "typed-density": (
        "fit",
        "ethanol",
        "-c NOx --density 'x^a*exp(-b*x)' --start a=1,b=1 --truncated 0..",
    ),
    "poisson-regression": ("regress", "faithful", "-y waiting -x 'log(eruptions)' -m poisson"),
    "products": ("regress", "iris", "-y 1 -x Petal.Width,Species,Petal.Width:Species"),
    "random": ("fit", "morley", "-c Speed --random Expt,Run"),
    "random-slope": ("regress", "ethanol", "-y NOx -x E --random 'E|C'"),
    "serial": ("regress", "morley", "-y Speed -x Run --serial --sequence Expt"),
    "compare": ("compare", "ethanol", "-c NOx -m gamma,weibull"),
    "linear": ("regress", "iris", "-y 1,2 -x 3,5 --degree 2"),
    "formula": ("regress", "faithful", "-y waiting --formula a*eruptions^b --start a=30,b=1"),
    **{
        name: ("classify", "iris", f"-y Species -x 1,2 -m {name}")
        for name in ("qda", "lda", "naive")
    },
    "softmax": ("classify", "penguins", "-y sex -x body_mass_g,species -m softmax --folds 3"),
}
SCHEMA = json.loads(files("mlfit").joinpath("document.schema.json").read_text())


def made(cli, kind):
    command, sample, options = SAVED[kind]
    return cli(f"{command} samples/{sample}.csv {options} --save fresh.json -f json")


def numbers(ran):
    assert ran.status == 0, ran.err
    return [float(row["estimate"] or "nan") for row in ran.rows]


def test_every_kind_of_model_has_a_fixture(root):
    assert MODELS.keys() - {*LOSSES} <= SAVED.keys()
    assert {*SAVED, "merge"} == {
        each.stem for each in (root / "tests/fixtures/format-1").glob("*.json")
    }


@pytest.mark.parametrize("kind", SAVED)
def test_a_file_of_format_1_opens_whole_and_works_like_a_fresh_fit(cli, root, kind):
    path, data = root / f"tests/fixtures/format-1/{kind}.json", f"samples/{SAVED[kind][1]}.csv"
    made(cli, kind)
    assert cli(["show", path, "-f", "json"]).document == json.loads(path.read_bytes())
    old, fresh = (cli(["show", each, "-f", "csv"]) for each in (path, "fresh.json"))
    assert cli(["show", path]).out.split("\n")[0] == cli("show fresh.json").out.split("\n")[0]
    names = {row["name"] for row in old.rows}
    for field in ("estimate", "unbiased", "std_error"):
        saved, again = (
            {(at, row["name"]): float(row[field] or "nan") for at, row in enumerate(rows)}
            for rows in (
                old.rows,
                [row for row in fresh.rows if row["name"] in names],
            )
        )
        if field == "unbiased":  # a fresh fit may have a correction where the old one had none
            saved = {key: each for key, each in saved.items() if not math.isnan(each)}
            again = {key: again[key] for key in saved}
        assert saved == pytest.approx(again, rel=1e-5 if field == "unbiased" else 1e-6, nan_ok=True)
    old, fresh = (numbers(cli(["score", each, data, "-f", "csv"])) for each in (path, "fresh.json"))
    assert old == pytest.approx(fresh, rel=1e-7)
    assert cli(["predict", path, data]).out.count("\n") == (root / data).read_text().count("\n")
    if cli("merge fresh.json fresh.json").status == 0:
        old, fresh = (
            numbers(cli(["merge", each, "fresh.json", "-f", "csv"]))
            for each in (path, "fresh.json")
        )
        if kind == "gaussian":  # saved with no sketch
            fresh[13::15] = [math.nan] * 3
        assert old == pytest.approx(fresh, rel=1e-9, nan_ok=True)


def test_a_merged_file_of_format_1_merges_again(cli, root):
    path = root / "tests/fixtures/format-1/merge.json"
    assert cli(["merge", path, path, "--get", "n", "--get", "mean"]).values == [400, 852.4]


@pytest.mark.parametrize("kind", SAVED)
def test_every_model_and_its_score_follow_the_schema(cli, kind):
    jsonschema.validate(made(cli, kind).document, SCHEMA)
    jsonschema.validate(
        cli(f"score fresh.json samples/{SAVED[kind][1]}.csv -f json").document, SCHEMA
    )


@pytest.mark.parametrize(
    "line",
    [
        "show fresh.json",
        "merge fresh.json fresh.json",
        "check fresh.json samples/penguins.csv --where sex=male",
        "simulate --from fresh.json --trials 10",
        "simulate -m student-t -n 10 --trials 10",
        "loss squared samples/morley.csv -y Speed --predicted Run",
        "fit samples/morley.csv -c Expt -g Expt -m gamma",
    ],
)
def test_the_other_commands_and_failures_follow_the_schema(cli, line):
    made(cli, "gaussian")
    jsonschema.validate(cli(f"{line} -f json").document, SCHEMA)


def first(document):
    return document["results"][0]


EDITS = {
    "a later format": lambda each: each.update(format_version=2),
    "another command": lambda each: each.update(command="simulate"),
    "no results": lambda each: each.update(results=[]),
    "a bad level": lambda each: each.update(level="high"),
    "a bad option": lambda each: each["options"].update(group_by=3),
    "a new model option": lambda each: each["options"].update(fix={"mean": 1}),
    "an unknown model": lambda each: first(each).update(model="pickle"),
    "a negative n": lambda each: first(each).update(n=-1),
    "a lost group": lambda each: first(each).update(group={}),
    "a lost state": lambda each: first(each).update(state={}),
    "a lost field": lambda each: first(each).pop("parameters"),
    "an edited estimate": lambda each: first(each)["parameters"]["variance"].update(estimate=-4),
    "an edited summary": lambda each: first(each)["state"].update(m2="x"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_file_edited_into_nonsense_is_refused(cli, folder, edit):
    document = made(cli, "gaussian").document
    EDITS[edit](document)
    (folder / "edited.json").write_text(json.dumps(document))
    ran = cli("show edited.json")
    assert (ran.status, ran.out) == (3, "")
    assert "edited.json" in ran.err


def test_a_file_cut_anywhere_or_of_another_kind_is_refused(cli):
    text = made(cli, "categorical").out.rstrip()
    for data in [
        *(text[:end] for end in range(0, len(text), 37)),
        "x\n1\n",
        "{}",
        '{"a":' * 100_000,
    ]:
        assert cli("show -", data).status == 3


@pytest.mark.parametrize(
    "kind",
    ["categorical", "multivariate", "markov", "mixture", "linear", "formula", "qda", "softmax"],
)
def test_a_reformatted_file_gives_the_same_predictions(cli, folder, kind):
    document = json.loads(made(cli, kind).out, parse_int=float) | {"comment": "checked in by CI"}
    (folder / "sorted.json").write_text(
        json.dumps(document, sort_keys=True, indent=8), encoding="utf-16"
    )
    data = f"samples/{SAVED[kind][1]}.csv"
    assert cli(f"predict sorted.json {data}").out == cli(f"predict fresh.json {data}").out != ""


@pytest.mark.parametrize("kind", [*SAVED, "merge"])
def test_a_file_of_format_1_is_written_back_byte_for_byte(root, kind):
    data = (root / f"tests/fixtures/format-1/{kind}.json").read_bytes()
    assert b"".join(pieces(load(io.BytesIO(data)))) == data


NAMES = st.text(st.sampled_from('ab%s{"\\é\x7f\u202e\udcff😀'), max_size=3)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | NAMES
    | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=6,
)
OBJECTS = st.dictionaries(NAMES, VALUES, max_size=3)


@given(OBJECTS, OBJECTS)
def test_any_result_has_the_crc_of_its_canonical_json_and_loads_again(numbers, options):
    fields = dict.fromkeys(["parameters", "statistics", "state"], numbers)
    result = Result(model="gaussian", columns=["é"], targets=[], n=3, **fields)
    data = b"".join(pieces(Report(command="fit", level=0.9, options=options, results=[result])))
    content = ["gaussian", options, ["é"], [], 3, 0, True, numbers, numbers, numbers]
    canonical = json.dumps(json.loads(json.dumps(content), parse_int=float), sort_keys=True)
    assert first(json.loads(data))["state"]["checksum"] == f"{zlib.crc32(canonical.encode()):08x}"
    assert list(load(io.BytesIO(data)).results) == [result]


def test_a_group_may_be_named_by_bytes_that_are_not_text():
    results = [Result(model="gaussian", columns=[], targets=[], group={"\udcff": "\udcfe"})]
    report = Report(command="fit", level=0.9, options={"group_by": ["\udcff"]}, results=results)
    assert list(load(io.BytesIO(b"".join(pieces(report)))).results) == results


def test_results_are_written_one_at_a_time():
    results = iter([Result(model="gaussian")] * 3)
    written = pieces(Report(command="fit", level=0.9, results=results))
    assert (next(written) + next(written)).count(b'"model"') == 1
    assert len(list(results)) == 2


def test_a_covariance_follows_the_schema(cli):
    document = made(cli, "gaussian").document
    first(document)["state"]["covariance"] = [[1.5, None], [2]]
    jsonschema.validate(document, SCHEMA)
    first(document)["state"]["covariance"] = [1.5]
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document, SCHEMA)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"level": 0.95', '"level": 1', "no valid 'level'"),
        ('"level": 0.95', '"level": "\\udcff"', "no valid 'level'"),
        ('"level": 0.95', '"level": ' + "[" * 400 + "]" * 400, "damaged"),
        ('"command"', '"order"', "no valid 'command'"),
        ('["sex"]', "[1]", "no valid 'options.group_by[0]'"),
        ('"results": [', '"results": [3, ', "no valid 'results[0]'"),
        ('"missing"', '"absent"', "no valid 'results[0].missing'"),
        ('"state": {', '"state": 1, "x": {', "no valid 'results[0].state'"),
        ('"state": {', '"state": {"x": 1e999, ', "was changed after it was saved"),
    ],
    ids=lambda each: each[:20],
)
def test_damage_is_named(cli, old, new, message):
    ran = cli("show -", made(cli, "gaussian").out.replace(old, new))
    assert ran.status == 3
    assert message in ran.err
