import pandas as pd
import pytest
import statsmodels.formula.api as smf

pytestmark = pytest.mark.usefixtures("folder")


def test_a_regression_with_a_text_input_agrees_with_statsmodels(cli):
    oracle = smf.ols(
        "body_mass_g ~ flipper_length_mm + species", pd.read_csv("samples/penguins.csv")
    ).fit()
    result = cli(
        "regress samples/penguins.csv -y body_mass_g -x species,flipper_length_mm -f json"
    ).result
    *coefficients, variance = result["parameters"].values()
    assert (result["n"], result["missing"]) == (342, 2)
    assert [each["estimate"] for each in coefficients] == pytest.approx(oracle.params.tolist())
    assert [each["std_error"] for each in coefficients] == pytest.approx(oracle.bse.tolist())
    assert variance["unbiased"] == pytest.approx(oracle.scale)


def test_default_inputs_exclude_what_has_another_use(cli):
    data = "g,k,x,w,y\n" + "".join(f"a,z,{x},1,{y}\n" for x, y in [(1, 1), (2, 3), (3, 2), (4, 5)])
    assert cli("regress -y y -g g -w w --where k=z --where 'x>0' -f json", data).result[
        "columns"
    ] == ["x"]


def test_a_formula_names_the_column_that_it_cannot_find(cli):
    ran = cli("regress samples/faithful.csv -y waiting --formula a*eruption --start a=1")
    assert ran.status == 3
    assert "'eruptions'" in ran.err


@pytest.mark.parametrize(
    "line",
    [
        "regress -y y -x y",
        "regress -y y --start a=1",
        "regress -y y --formula a*x",
        "regress -y y --formula x*x --start x=1",
        "regress -y y --formula a*x --start a=1 --degree 2",
        "regress -y y --formula '__import__(a)' --start a=1",
        "regress -y y --degree 0",
        "classify -y y --ridge 1",
        "classify -y y -m softmax --shrinkage 0.1",
        "classify -y y --folds 1",
        "classify -y x,y",
        "loss squared --predicted x",
        "loss density -y y --predicted x",
    ],
)
def test_options_that_do_not_go_together_are_wrong_usage(cli, line):
    assert cli(line, "x,y\n1,1\n2,3\n3,2\n").status == 2


def test_the_loss_of_predictions_is_the_classifier_s_own(cli):
    fitted = cli("classify samples/iris.csv -y Species --save m.json --get cross_entropy").values
    predictions = cli("predict m.json samples/iris.csv").out
    assert cli(
        "loss cross-entropy -y Species --predicted 7-9 --get mean_loss", predictions
    ).values == pytest.approx(fitted)


def test_a_label_with_no_predicted_column_is_named_by_its_line(cli):
    ran = cli("loss cross-entropy -y y --predicted a,b", "y,a,b\na,.5,.5\nc,.5,.5\n")
    assert ran.status == 3
    assert "line 3, column 'y': 'c'" in ran.err


def test_a_column_called_pi_is_not_shadowed_in_silence(cli):
    data, line = "y,x,pi\n1,1,1\n2,2,2.1\n3,4,2.9\n", "regress -y y --start a=1 --formula"
    assert "pi is the constant" in cli(f"{line} 'a*x*pi'", data).err
    assert cli(f"{line} 'a*x*`pi`'", data).err == ""


def test_the_table_counts_the_targets_in_the_divisors(cli):
    assert "÷ 2(n−p)" in cli("regress -y a,b", "a,b,x\n1,2,1\n2,1,2\n4,4,3\n").out


def test_predictions_that_name_their_targets_find_them_among_others(cli):
    line = "loss squared -y a,b --predicted guess,predicted[a] --get loss"
    assert cli(line, "a,b,guess,predicted[a]\n1,10,12,2\n").values == [5]


def test_soft_targets_count_as_their_share_of_rows(cli, folder):
    rows = "x,no,yes,n\n0,0.9,0.1,10\n1,0.7,0.3,10\n2,0.2,0.8,10\n3,0.1,0.9,10\n"
    asked = "--get accuracy --get cv_accuracy --get confusion[no,yes] --get confusion[yes,yes]"
    ran = cli(f"classify -y no,yes -x x -w n -m softmax --folds 2 --save m.json {asked}", rows)
    assert ran.values == pytest.approx([0.825, 0.825, 3, 17])
    assert cli("score m.json --get accuracy", rows).values == pytest.approx([0.825])


def test_without_an_intercept_the_first_text_input_keeps_every_label(cli, folder):
    rows = "g,h,one,y\na,p,1,10\na,q,1,12\nb,p,1,20\nb,q,1,22\n"
    line = "regress -y y --no-intercept --strict"
    ran = cli(f"{line} -x g --get sse --get coef[g=a] --save m.json", rows)
    assert ran.values == pytest.approx([4, 11])
    predicted = [float(row["predicted"]) for row in cli("predict m.json", rows).rows]
    assert predicted == pytest.approx([11, 11, 21, 21])
    both = cli("regress -y y --no-intercept -x g,h -f json", rows).result["parameters"]
    assert list(both) == ["coef[g=a]", "coef[g=b]", "coef[h=q]", "variance"]
    ran = cli(f"{line} -x g,one --get coef[one] --get coef[g=b]", rows)
    assert ran.values == pytest.approx([11, 10])
    assert "collinear" in ran.err


def test_score_names_a_class_that_the_model_never_saw(cli, folder):
    cli("classify -y c --save m.json", "x,c\n1,0\n2,0\n3,0\n7,1\n8,1\n9,1\n")
    assert "never saw the class '0.0'," in cli("score m.json", "x,c\n2,0.0\n8,1\n").err
    assert not cli("score m.json", "x,c\n2,0\n8,1\n").err
