"""Real documents of each kind of likelihood follow the schema, which names all their fields."""

import json
from importlib.resources import files

import jsonschema
import pytest

pytestmark = pytest.mark.usefixtures("folder")

FANS = "samples/fans.csv -c hours"
DEATHS = "regress samples/doctors.csv -y deaths -m poisson --offset 'log(years)'"
CALLS = [
    f"fit {FANS} -m weibull --censored status=0 --left-censored 'hours<455' --truncated 100..",
    f"fit {FANS} -m gamma --fix shape=2 --derive 'mean=shape*scale' --interval profile",
    f"fit {FANS} -m gumbel --prior 'scale=exponential(rate=0.001)' --truncated status..",
    f"fit {FANS} -m uniform --interval bootstrap --trials 20 --seed 1",
    f"fit {FANS} --density 'exp(-x/s)' --start s=5000 --truncated 0.. --interval wald",
    f"compare {FANS} -m gamma,lognormal --trials 19",
    "fit samples/wells.csv -c arsenic -m lognormal --ranges",
    "fit samples/morley.csv -c Speed --run Expt",
    "fit samples/insecticide.csv -c dose..affected",
    "fit samples/insecticide.csv -c affected -m binomial --let trials=total",
    f"{DEATHS} -x 'label(smoke),age,label(smoke):age'",
    "regress samples/faithful.csv -y waiting --formula 'a*eruptions^b' --start a=30,b=1",
    "classify samples/penguins.csv -y sex -x species,island,year,island:year -m softmax",
    "simulate -n 5 --trials 20 --seed 1 --fix mean=0 --derive 'sd=sqrt(variance)'",
]


@pytest.fixture(scope="module")
def closed():
    """The schema lets later releases add fields. This copy does not, so none goes undescribed."""
    schema = json.loads(files("mlfit").joinpath("document.schema.json").read_text())
    parts = schema["$defs"]
    for each in (schema, schema["properties"]["options"], parts["result"], parts["estimate"]):
        each["additionalProperties"] = False
    return jsonschema.Draft202012Validator(schema)


@pytest.mark.parametrize("call", CALLS)
def test_each_kind_of_fit(cli, closed, call):
    ran = cli(f"{call} -f json")
    assert ran.status == 0, ran.err
    closed.validate(ran.document)


def test_the_intervals_of_statistics(cli, closed):
    document = cli("fit samples/morley.csv -c Speed --quantiles 0.5,0.99 -f json").document
    closed.validate(document)
    document["results"][0]["intervals"]["quantile[0.5]"]["interval"] = 1
    assert not closed.is_valid(document)


def test_what_is_made_from_saved_models(cli, closed):
    cli(f"{DEATHS} -x age --save small.json")
    cli(f"{DEATHS} -x age,smoke --save large.json")
    cli(f"fit {FANS} -m weibull --censored status=0 --save fans.json")
    for call in (
        "compare small.json large.json",
        "show large.json --derive 'ratio=exp(coef[smoke])'",
        "score large.json samples/doctors.csv",
        "score fans.json samples/fans.csv",
    ):
        closed.validate(cli(f"{call} -f json").document)
