"""Each family's bias before and after correction at n = 20, from `mlfit simulate`, as Markdown."""

import json
import subprocess
import sys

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
    "mixture": "mean[1]=1,mean[2]=5",
}
TRIALS = {"student-t": 20_000, "negative-binomial": 20_000, "mixture": 4_000}
REPEATS_ANOTHER = {"p[b]", "mean[b]", "covariance[b,b]", "weight[2]", "mean[2]", "variance[2]"}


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
    command = [sys.executable, "-m", "mlfit", "simulate", *options, "--seed", "1", "-f", "json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["results"][0]


def relative(averages, true):
    if averages["bias"] is None:
        return ""
    return f"{100 * averages['bias'] / true:+.2f} ± {100 * averages['mc_error'] / true:.2f}"


def main():
    print(
        "| Family | Parameter | Truth | ML bias, % | Corrected bias, % | Coverage"
        " |\n|---|---|--:|--:|--:|--:|"
    )
    for family in TRUTHS:
        for name, entry in simulated(family)["parameters"].items():
            ml, corrected = (relative(entry[kind], entry["true"]) for kind in ("ml", "unbiased"))
            cells = [
                family,
                f"`{name}`",
                f"{entry['true']:g}",
                ml,
                corrected * (corrected != ml),
                f"{entry['coverage']:.1%}",
            ]
            if name not in REPEATS_ANOTHER:
                print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
