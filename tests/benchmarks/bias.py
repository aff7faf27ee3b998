"""Each family's bias before and after correction at n = 20, from `mlfit simulate`, as Markdown."""

import json
import subprocess
import sys

from mlfit.catalogue import UNIVARIATE

TRUTHS = {
    "gaussian": "mean=1,variance=1",
    "categorical": "p[a]=0.3,p[b]=0.7",
    "multivariate": "mean[a]=1,mean[b]=1,covariance[a,b]=0.5",
    "lognormal": "log_mean=1,log_variance=1",
    "exponential": "rate=1",
    "poisson": "rate=3",
    "gamma": "shape=2,scale=3",
    "weibull": "shape=2,scale=3",
    "beta": "alpha=2,beta=5",
    "student-t": "location=1,scale=1,df=3",
    "negative-binomial": "mean=5,size=2",
    "zi-poisson": "rate=3,zero=0.3",
    "zi-negative-binomial": "mean=5,size=2,zero=0.3",
    "binomial": "p=0.3",
    "uniform": "low=1,high=2",
    "pareto": "minimum=1,shape=3",
    "laplace": "location=1,scale=1",
    "logistic": "location=1,scale=1",
    "loglogistic": "shape=2,scale=3",
    "gumbel": "location=1,scale=1",
    "gev": "location=1,scale=1,shape=0.1",
    "gpd": "scale=1,shape=0.1",
    "mixture": "mean[1]=1,mean[2]=5",
}
SEARCHED = ("student-t", "negative-binomial", "logistic", "gumbel", "gev", "gpd")
TRIALS = dict.fromkeys((*SEARCHED, "loglogistic", "zi-poisson"), 20_000)
TRIALS |= {"mixture": 4_000, "zi-negative-binomial": 4_000}
REPEATS_ANOTHER = {"p[b]", "mean[b]", "covariance[b,b]", "weight[2]", "mean[2]", "variance[2]"}
SELDOM_CORRECTED = ("student-t", "negative-binomial", "zi-negative-binomial")
GIVEN = {("binomial", "trials"), ("gpd", "location")}


def simulated(family):
    options = [
        "-m",
        family,
        "-p",
        TRUTHS[family],
        "-n",
        "20",
        "--trials",
        str(TRIALS.get(family, 1_000_000)),
    ]
    if family in UNIVARIATE:
        options += ["--interval", "wald"]  # the quickest; interval_coverage.py measures coverage
    command = [sys.executable, "-m", "mlfit", "simulate", *options, "--seed", "1", "-f", "json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["results"][0]


def relative(averages, true):
    if averages["bias"] is None:
        return ""
    return f"{100 * averages['bias'] / true:+.1f}±{100 * averages['mc_error'] / true:.1f}"


def main():
    print("| Family | Parameter = truth | ML bias, % | Corrected |\n|---|---|--:|--:|")
    for family in sys.argv[1:] or TRUTHS:
        for name, entry in simulated(family)["parameters"].items():
            if name in REPEATS_ANOTHER or (family, name) in GIVEN:
                continue
            ml, corrected = (relative(entry[kind], entry["true"]) for kind in ("ml", "unbiased"))
            if corrected != ml:
                corrected *= family not in SELDOM_CORRECTED
                print(f"| {family} | `{name}={entry['true']:g}` | {ml} | {corrected} |", flush=True)


if __name__ == "__main__":
    main()
