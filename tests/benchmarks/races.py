"""What is raced against what. Commands run under bash, in the folder of datasets."""

import shlex
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Race:
    job: str
    command: str
    peers: dict  # the first is the one that `most` is a ratio to
    most: float | None = None
    megabytes: int | None = None
    needs: dict = field(default_factory=dict)  # for a peer that may be absent, a command to try
    setup: str = ""
    data: str = ""  # a file that may be absent


def python(code):
    return f"python -c {shlex.quote(code)}"


def polars(query, source="'clean.csv'", scan="scan_csv"):
    return python(
        f"import sys, polars as pl; print(pl.{scan}({source}).{query}.collect(engine='streaming'))"
    )


def pandas(code, source="'clean.csv'", columns=None, imports=""):
    return python(
        f"import sys, pandas as pd; {imports}d = pd.read_csv({source}, usecols={columns}); {code}"
    )


TOOLS = {"datamash": "datamash --version", "Miller": "mlr --version"}
GET = "--get mean --get variance.unbiased"
ONE = f"mlfit fit -c a {GET}"
THREE = f"mlfit fit -c a,b,c {GET}"
THREE_POLARS = "select(pl.col('a', 'b', 'c').mean().name.suffix('m'), pl.col('a', 'b', 'c').var())"
THREE_PANDAS = "print(d.mean(), d.var())"
ONE_LINER = {"pandas": pandas("print(d.a.mean(), d.a.var(ddof=0), d.a.var())", "'small.csv'")}
NUMPY_SIMULATION = (
    "import numpy as np; x = np.random.default_rng(1).normal(size=(100_000, 1_000)); "
    "print(x.mean(axis=1).mean(), x.var(axis=1).mean())"
)
SCIPY_FITS = (
    "import pandas as pd; from scipy import stats as s; x = pd.read_csv('shares.csv').x.to_numpy();"
    " print(s.norm.fit(x), s.t.fit(x), s.beta.fit(x, floc=0, fscale=1), [f.fit(x, floc=0) for f in"
    " (s.lognorm, s.expon, s.gamma, s.weibull_min)])"
)
SCIPY_LOOP = (
    "import numpy as np; from scipy import stats as s; r = np.random.default_rng(1); "
    "print(np.mean([s.weibull_min.fit(r.weibull(2, 20), floc=0)[0] for _ in range(2000)]))"
)
CENSORED = (
    "from scipy import stats as s; "
    "fit = lambda d: s.weibull_min.fit(s.CensoredData.right_censored(d.t, d.failed == 0), floc=0); "
)
LME4 = (
    "d = read.csv('insteval.csv'); for (reml in c(FALSE, TRUE)) "
    "print(lme4::lmer(y ~ service + (1|s) + (1|d) + (1|dept), d, REML = reml))"
)
QDA = "from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis as Q; "
LOGISTIC = "from sklearn.linear_model import LogisticRegression as L; "
LINEAR = "from sklearn.linear_model import LinearRegression as L; import pickle; "
EIGHT_STATISTICS = {
    "pandas": pandas(
        "d.groupby('g').a.agg(['count', 'mean', 'var', 'std', 'sem', 'min', 'max', 'sum'])"
        ".to_csv(sys.stdout)",
        "'groups100000.csv'",
    )
}
# Repeats the rows without the header, so that ten times as many need no disk.
TEN_TIMES = "{ cat clean.csv; for i in $(seq 9); do tail -n +2 clean.csv; done; }"


def tenfold(noun, template, sizes):
    return [
        Race(
            f"{larger:,} {noun}",
            template.format(larger),
            {f"{smaller:,}": template.format(smaller)},
        )
        for smaller, larger in zip(sizes, sizes[1:], strict=False)  # noqa: RUF007
    ]


SUITES = {
    "start": [
        Race(
            "100 rows, --get", "mlfit fit small.csv -c a --get variance.unbiased", ONE_LINER, 0.45
        ),
        Race("100 rows, the table", "mlfit fit small.csv -c a", ONE_LINER, 1.0),
        Race("--help", "mlfit --help", ONE_LINER, 0.25),
    ],
    "simulate": [
        Race(
            "10⁸ Gaussian draws",
            "mlfit simulate -n 1000 --trials 100000",
            {"numpy": python(NUMPY_SIMULATION)},
            0.6,
            150,
        ),
        Race(
            "2,000 Weibull fits",
            "mlfit simulate -m weibull -n 20 --trials 2000",
            {"scipy": python(SCIPY_LOOP)},
            0.1,
        ),
    ],
    "read": [
        Race(
            "three columns, from a file",
            f"{THREE} clean.csv",
            {
                "polars": polars(THREE_POLARS),
                "pandas": pandas(THREE_PANDAS, columns=list("abc")),
                "datamash": "datamash -t, -H mean 1-3 svar 1-3 <clean.csv",
                "Miller": "mlr --icsv --opprint stats1 -a mean,var -f a,b,c clean.csv",
            },
            0.9,
            150,
            TOOLS,
        ),
        Race(
            "three columns, from a pipe",
            f"cat clean.csv | {THREE}",
            {
                "polars": "cat clean.csv | " + polars(THREE_POLARS, "sys.stdin.buffer"),
                "pandas": (
                    "cat clean.csv | " + pandas(THREE_PANDAS, "sys.stdin.buffer", list("abc"))
                ),
            },
            0.85,
            150,
        ),
        Race(
            "one column by group",
            f"mlfit fit clean.csv -c a -g g {GET}",
            {
                "polars": polars("group_by('g').agg(m=pl.col('a').mean(), v=pl.col('a').var())"),
                "pandas": pandas(
                    "print(d.groupby('g').a.agg(['mean', 'var']))", columns=list("ag")
                ),
            },
            1.1,
            150,
        ),
        Race(
            "label counts",
            "mlfit fit clean.csv -c g --get 'p[site00]'",
            {
                "polars": polars("group_by('g').len()"),
                "pandas": pandas("print(d.g.value_counts())", columns=["g"]),
            },
            1.1,
            150,
        ),
    ],
    "dialects": [
        Race(
            "semicolons, decimal commas",
            f"{THREE} semicolons.csv",
            {"clean": f"{THREE} clean.csv"},
            2.0,
            150,
        ),
        Race("1% missing cells", f"{THREE} gaps.csv", {"clean": f"{THREE} clean.csv"}, 1.3, 150),
        *(
            Race(job, f"{THREE} {arguments}", {"clean": f"{THREE} clean.csv"}, 1.5, 150)
            for job, arguments in [
                ("1% n/a", "words.csv"),
                ("1% of an --na", "strays.csv --na error"),
                ("1% bad cells, --skip-bad", "strays.csv --skip-bad"),
            ]
        ),
        Race(
            "--where 'a!=100'",
            f"{ONE} clean.csv --where 'a!=100'",
            {"--where 'a>0'": f"{ONE} clean.csv --where 'a>0'"},
            1.5,
            150,
        ),
    ],
    "formats": [
        *(
            Race(job, f"{THREE} {name}", {"polars": polars(THREE_POLARS, repr(name), scan)}, *bars)
            for job, name, scan, *bars in [
                ("floats of 17 digits", "digits17.csv", "scan_csv", 1.0, 150),
                ("every cell quoted", "quoted.csv", "scan_csv", 1.0, 150),
                ("gzip", "clean.csv.gz", "scan_csv", 1.0, 150),
                ("JSON Lines, 4 million rows", "clean.jsonl", "scan_ndjson", 1.0, 200),
                ("Parquet", "clean.parquet", "scan_parquet", 1.5, 200),
                ("Parquet of float32", "float32.parquet", "scan_parquet", 2.0, 200),
            ]
        ),
        Race(
            "an exact p99 for each of 20 groups",
            "mlfit fit clean.csv -c c -g g --get 'quantile[0.99]'",
            {"polars": polars("group_by('g').agg(pl.col('c').quantile(0.99, 'linear'))")},
            1.3,
            250,
        ),
    ],
    "json": [
        *(
            Race(job, f"mlfit fit {arguments} {GET}", {"flat": f"{ONE} flat.jsonl"}, 2.0, 150)
            for job, arguments in [
                ("nested JSON keys", "nested.jsonl -c m.a"),
                ("-g on a JSON whole number", "flat.jsonl -c a -g code"),
                ("--where on a JSON whole number", "flat.jsonl -c a --where code=3"),
            ]
        ),
    ],
    "logs": [
        Race(
            "a mean by hour",
            "mlfit fit log.csv -c ms -g 'hour(ts)' --get mean",
            {
                "polars": polars(
                    "group_by(pl.col('ts').str.to_datetime('%Y-%m-%dT%H:%M:%S%.3fZ', cache=False)"
                    ".dt.truncate('1h')).agg(pl.col('ms').mean())",
                    "'log.csv'",
                )
            },
            1.3,
            200,
        ),
        Race(
            "a filter by regular expression",
            "mlfit fit log.csv -c ms --where 'path~^/api/(users|orders)/[0-9]+$' --get mean",
            {
                "polars": polars(
                    "filter(pl.col('path').str.contains('^/api/(users|orders)/[0-9]+$'))"
                    ".select(pl.col('ms').mean())",
                    "'log.csv'",
                )
            },
            1.3,
            200,
        ),
        Race(
            "the steps in 10,000 builds",
            "mlfit diff builds10000.csv -c t --along build || [ $? = 1 ]",
            {"1,000": "mlfit diff builds1000.csv -c t --along build || [ $? = 1 ]"},
            15,
        ),
    ],
    "scale": [
        Race(
            "ten times the rows, piped",
            f"{TEN_TIMES} | {THREE}",
            {"once": f"cat clean.csv | {THREE}"},
            None,
            150,
        ),
        *tenfold("groups", f"mlfit fit labels{{}}.csv -c a -g g {GET}", (1_000, 10_000, 100_000)),
        *tenfold(
            "labels", "mlfit fit labels{}.csv -c g --get levels", (10_000, 100_000, 1_000_000)
        ),
        *tenfold("columns", f"mlfit fit columns{{}}.csv {GET}", (200, 2_000, 20_000)),
    ],
    "steep": [
        *tenfold("parts", "mlfit fit parts{0}.csv -m mixture -k {0} --get aic", (4, 40)),
        *tenfold(
            "classes", "mlfit classify classes{}.csv -y y -m softmax --get accuracy", (20, 200)
        ),
        *tenfold("rows", "mlfit regress rows{}.csv -y a -x b,c -m laplace", (100_000, 1_000_000)),
        *tenfold("states", "mlfit fit chain{}.csv -c s -m markov --get aic", (199, 1_990)),
    ],
    "results": [
        Race(
            "100,000 groups, --get",
            "mlfit fit groups100000.csv -c a -g g --get mean",
            EIGHT_STATISTICS,
            0.5,
            300,
        ),
        Race(
            "100,000 groups, -f csv",
            "mlfit fit groups100000.csv -c a -g g -f csv",
            EIGHT_STATISTICS,
            2.0,
            400,
        ),
        Race(
            "5,000 columns",
            f"mlfit fit columns5000.csv {GET}",
            {"pandas": pandas(THREE_PANDAS, "'columns5000.csv'")},
            2.0,
            400,
        ),
        Race(
            "multivariate, 1,999 columns",
            "mlfit fit joint1999.csv -m multivariate --get n",
            {"pandas": pandas("print(d.mean(), d.cov())", "'joint1999.csv'")},
            None,
            1_000,
        ),
        Race(
            "markov, 2,000 states",
            "mlfit fit states2000.csv -c s -m markov --get n",
            {
                "pandas": pandas(
                    "print(pd.crosstab(d.s.shift(), d.s, normalize='index'))", "'states2000.csv'"
                )
            },
            None,
            1_000,
        ),
    ],
    "likelihood": [
        Race(
            "a Weibull, a third censored",
            "mlfit fit lifetimes.csv -c t -m weibull --censored failed=0",
            {"scipy": pandas("print(fit(d))", "'lifetimes.csv'", imports=CENSORED)},
            0.25,
            300,
        ),
        Race(
            "1,000 censored groups of 50",
            "mlfit fit lifetime_groups.csv -c t -g g -m weibull --censored failed=0 -f csv",
            {
                "scipy, no intervals": pandas(
                    "print([fit(each) for _, each in d.groupby('g')])",
                    "'lifetime_groups.csv'",
                    imports=CENSORED,
                )
            },
        ),
        Race(
            "Poisson regression, 20 labels",
            "mlfit regress counts20.csv -y y -m poisson",
            {
                "statsmodels": pandas(
                    "print(sm.GLM.from_formula('y ~ a + b + c + g', d, "
                    "family=sm.families.Poisson()).fit().bse)",
                    "'counts20.csv'",
                    imports="import statsmodels.api as sm; ",
                )
            },
            0.3,
            400,
        ),
        Race(
            "Poisson regression, 500 labels",
            "mlfit regress counts500.csv -y y -m poisson",
            {"20 labels": "mlfit regress counts20.csv -y y -m poisson"},
            3.0,
            400,
        ),
        Race(
            "linear regression, 500 labels",
            "mlfit regress counts500.csv -y y",
            {"20 labels": "mlfit regress counts20.csv -y y"},
            3.0,
        ),
    ],
    "dependence": [
        Race(
            "InstEval, three crossed terms",
            "mlfit regress insteval.csv -y y -x service --random s,d,dept",
            {"lme4, no intervals": f"Rscript -e {shlex.quote(LME4)}"},
            1.0,
            500,
            needs={"lme4, no intervals": "Rscript -e 'library(lme4)'"},
            data="insteval.csv",
        ),
        Race(
            "a million rows in 100,000 runs",
            "mlfit fit runs.csv -c y --random run",
            {"-g run --get mean": "mlfit fit runs.csv -c y -g run --get mean"},
            2.0,
            400,
        ),
    ],
    "models": [
        Race(
            "regress, two inputs",
            "mlfit regress clean.csv -y a -x b,c",
            {
                "statsmodels": pandas(
                    "print(sm.OLS(d.a, sm.add_constant(d[['b', 'c']])).fit().bse)",
                    columns=list("abc"),
                    imports="import statsmodels.api as sm; ",
                )
            },
            0.33,
            150,
        ),
        Race(
            "classify (qda), a tenth of the rows",
            "mlfit classify tenth.csv -y g -x a,b --get accuracy",
            {
                "scikit-learn": pandas(
                    "x = d[['a', 'b']]; print(Q().fit(x, d.g).score(x, d.g))",
                    "'tenth.csv'",
                    columns=list("abg"),
                    imports=QDA,
                )
            },
        ),
        Race(
            "classify (softmax), a tenth of the rows",
            "mlfit classify tenth.csv -y g -x a,b -m softmax --get accuracy",
            {
                "scikit-learn": pandas(
                    "x = d[['a', 'b']]; x = (x - x.mean()) / x.std(); print(L(C=1e12).fit(x,"
                    " d.g).score(x, d.g))",
                    "'tenth.csv'",
                    list("abg"),
                    LOGISTIC,
                )
            },
        ),
        Race(
            "predict, a tenth of the rows",
            "mlfit predict line.json tenth.csv",
            {
                "scikit-learn": pandas(
                    "d['predicted'] = pickle.load(open('line.pickle', 'rb')).predict(d[['b',"
                    " 'c']]); d.to_csv(sys.stdout, index=False)",
                    "'tenth.csv'",
                    imports=LINEAR,
                )
            },
            setup="mlfit regress small.csv -y a -x b,c --save line.json; "
            + pandas(
                "pickle.dump(L().fit(d[['b', 'c']], d.a), open('line.pickle', 'wb'))",
                "'small.csv'",
                imports=LINEAR,
            ),
        ),
        Race(
            "compare, seven families",
            "mlfit compare shares.csv",
            {"scipy": python(SCIPY_FITS)},
            0.25,
        ),
        Race(
            "check, 5,000 groups",
            "mlfit check groups.json labels5000.csv",
            {"the fit": "mlfit fit labels5000.csv -c a -g g"},
            setup="mlfit fit labels5000.csv -c a -g g --save groups.json",
        ),
        Race(
            "diff, 5,000 benchmarks",
            "mlfit diff old.csv new.csv -c seconds -g benchmark || [ $? = 1 ]",
            {"check": "mlfit check old.json new.csv || [ $? = 1 ]"},
            1.0,
            setup="mlfit fit old.csv -c seconds -g benchmark -m lognormal --save old.json",
        ),
        Race(
            "--plot, piped",
            "cat clean.csv | mlfit fit -c a --plot a.png",
            {"no plot": "cat clean.csv | mlfit fit -c a"},
        ),
    ],
}
