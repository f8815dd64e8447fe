"""What becomes a feature, a label, a patient and a group."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from fedward_data.inputs.frames import TABLE
from fedward_data.shard.inbox import import_bundle
from fedward_data.shard.reader import Shard
from fedward_data.sources.table.features import Feature, gives_away, strength
from fedward_data.splitting.distribution import split_own
from fedward_data.splitting.staging import stage
from tests.table.tables import ward
from tests.tabular.tables import as_frame

WARD = ward()
DIED = WARD.died == "yes"
ROWS = np.arange(len(WARD))


def with_cells(column, **cells):
    frame = WARD.astype({column: object})
    for row, cell in cells.items():
        frame.loc[int(row[1:]), column] = cell
    return frame


def test_a_bound_is_read_as_its_number_and_counted(load):
    loaded = load(with_cells("age", r0="> 89", r1="<0.01", r2="90+"))
    assert loaded.cells.age[:3].tolist() == [89, 0.01, 90]
    assert ["age", 0, 3] in loaded.table("Cells")


def test_a_column_of_nothing_but_bounds_is_categorical(load):
    loaded = load(WARD.assign(back=np.where(ROWS % 2, "<30", ">30")))
    assert set(loaded.cells.back) == {"<30", ">30"}


def test_text_among_numbers_is_refused_until_it_is_declared(load):
    frame = with_cells("lactate", r4="Haemolysed")
    assert '"Haemolysed" (data row 5)' in load.refusal(frame)
    assert np.isnan(load(frame, missing={"lactate": "haemolysed"}).cells.lactate[4])
    assert load(frame, categorical="lactate").cells.lactate[4] == "haemolysed"
    assert "holds numbers, but text" in load.refusal(with_cells("age", r0="8 months", r1="2 days"))


def test_markers_for_every_feature_spare_the_label(load):
    frame = with_cells("lactate", r0="0.0").assign(died=DIED.astype(int))
    loaded = load(frame, missing=[0])
    assert np.isnan(loaded.cells.lactate[0])
    assert len(loaded.cells) == len(WARD)


def test_categories_agree_however_they_are_typed(load):
    typed = [
        "1",
        "1.0",
        " 1.00",
        "Yes",
        "yes ",
        "A  b",
        "a\N{NO-BREAK SPACE}B",
        "None",
        "007",
        "NA",
    ]
    cells = load(WARD.assign(code=typed * 12)).cells.code[:10].fillna("")
    assert cells.tolist() == ["1", "1", "1", "yes", "yes", "a b", "a b", "none", "007", ""]


def test_rows_with_no_label_are_left_out_and_counted(load):
    loaded = load(with_cells("died", r0="", r1="?", r2="unknown"))
    assert loaded.examples.label.tolist() == WARD.died[3:].tolist()
    assert loaded.table("Rows left out") == [["no label", 3]]


@pytest.mark.parametrize(
    ("values", "positive", "classes", "labels"),
    [
        (["0", "1.0", "1"], [], ["0", "1"], [0, 1, 1]),
        (["TRUE", "false"], [], ["false", "true"], [1, 0]),
        (["Y", "yes", "N"], ["yes"], ["no", "yes"], [1, 1, 0]),
        (["no", "no"], [], ["no", "yes"], [0, 0]),
        (["Alive", "Dead"], [], ["alive", "dead"], [0, 1]),
        (["0", "1"], [0], ["1", "0"], [1, 0]),
        (["true", "false"], True, ["false", "true"], [1, 0]),
        (["home", "home"], ["ICU"], ["not icu", "icu"], [0, 0]),
        (["a", "b", "c"], ["C", "b"], ["not b or c", "b or c"], [0, 1, 1]),
        (["I21.0", "I10", "I21.4"], ["i21*"], ["not i21*", "i21*"], [1, 0, 1]),
        (["b", "a", "c"], [], ["a", "b", "c"], [1, 0, 2]),
        (["0", "1", "2"], [], ["0", "1", "2"], [0, 1, 2]),
    ],
)
def test_classes(load, values, positive, classes, labels):
    loaded = load(WARD.assign(died=np.resize(values, len(WARD))), positive=positive)
    assert loaded.description.classes == classes
    assert loaded.description.positive == ([1] if len(classes) == 2 else [])
    assert loaded.examples.label[: len(labels)].tolist() == [classes[k] for k in labels]


@pytest.mark.parametrize(
    ("frame", "options", "cause"),
    [
        (WARD.assign(died=np.where(DIED, "left", "right")), {}, "`positive: [left]`"),
        (WARD, {"positive": "dead"}, 'has no value "dead". It has "no", "yes"'),
        (with_cells("died", r0="yse"), {}, 'but also "yse"'),
        (WARD.assign(died=ROWS / 7), {}, "no quantity"),
        (WARD, {"label": "dead"}, 'label: unknown column "dead"'),
        (WARD, {"ignore": "lactat"}, 'Did you mean "lactate"?'),
        (WARD, {"features": ["died"]}, "it is the label"),
        (WARD[["died"]].assign(id=ROWS), {}, "no column is left"),
    ],
)
def test_a_doubtful_label_or_name_is_refused(load, frame, options, cause):
    assert cause in load.refusal(frame, **options)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("PatientID", ROWS % 1000 * 37),
        ("", ROWS),
        ("chart", np.random.default_rng(0).permutation(ROWS) + 5000),
        ("chart", np.random.default_rng(0).integers(10**7, 10**8, len(ROWS))),
        ("chart", [f"P-{row * 91:05}" for row in ROWS]),
        ("seen", pd.date_range("2020", periods=len(ROWS)).strftime("%d %b %Y")),
        ("Last name", ["Ash", "Birch", "Cedar"] * 40),
        ("remark", [f"seen by {row} doctors" for row in ROWS]),
    ],
)
def test_ids_dates_and_free_text_are_no_features(load, name, values):
    loaded = load(WARD.assign(**{name: values}))
    assert list(loaded.description.columns) == ["age", "sex", "unit", "lactate"]
    assert len(loaded.table("Columns that are no feature")) == 1


def test_measurements_are_not_taken_for_ids(load):
    rng = np.random.default_rng(0)
    costs = rng.choice(500_000, len(WARD), replace=False)
    frame = WARD.assign(cost=costs, fluid=rng.random(len(WARD)), covid=ROWS % 2, index=ROWS % 7)
    assert list(load(frame).description.columns)[4:] == ["cost", "fluid", "covid", "index"]


def test_an_id_that_repeats_must_be_explained(load):
    frame = WARD.assign(subject_id=ROWS // 3, visit_id=ROWS // 2)
    assert "Does it name the patient? If so, set `patient: subject_id`" in load.refusal(frame)
    assert "patient: subject_id" in load.refusal(frame, features=["age"])
    assert "patient: chart" in load.refusal(WARD.assign(chart=ROWS // 3 + 100_001))
    loaded = load(frame, patient="Subject ID")
    assert loaded.examples.key.tolist() == (ROWS // 3).astype(str).tolist()
    assert list(loaded.description.columns) == ["age", "sex", "unit", "lactate"]


def test_a_patient_is_one_however_the_id_is_typed(load):
    keys = load(
        WARD.assign(mrn=["007", "7", "7.0", "p1", "P1 ", ""] * 20), patient="mrn"
    ).examples.key
    assert keys[:6].tolist() == ["7", "7", "7", "P1", "P1", "row 6"]


@pytest.mark.parametrize(
    "leak",
    [
        np.where(DIED, "morgue", np.where(ROWS % 2, "home", "rehab")),
        DIED * 10 + ROWS / 200,
        np.where(DIED, ROWS % 9, np.nan),
        np.where(ROWS % 7, DIED, np.nan),
    ],
    ids=["category", "threshold", "missing", "copy with gaps"],
)
def test_a_column_that_gives_the_label_away_is_refused(load, leak):
    frame = WARD.assign(after=leak)
    assert '"after" alone predicts "died" perfectly' in load.refusal(frame)
    assert "after" not in load(frame, ignore=["after"]).description.columns
    kept = load(frame, features=["age", "after"])
    assert list(kept.description.columns) == ["age", "after"]
    assert kept.table("Strongest")[0][0] == "after"


def test_chance_is_no_leak():
    rng = np.random.default_rng(0)
    for rows in (6, 12, 30, 300):
        for _ in range(100):
            labels = np.arange(rows) < rng.integers(1, 4)
            values = rng.normal(size=rows).round(rng.integers(0, 3))
            assert not gives_away(Feature("x", values), labels.astype(int))


def test_a_columns_strength_is_its_auroc():
    frame = ward(20_000).dropna()
    labels = (frame.died == "yes").to_numpy(int)
    for name in ("age", "lactate"):
        found = strength(Feature(name, frame[name].to_numpy(float)), labels)
        assert found == pytest.approx(roc_auc_score(labels, frame[name]), abs=0.01)


def test_sex_and_age_are_groups_by_default(load):
    frame = WARD.assign(sex=["Female", "m", "", "F"] * 30, age=["64", "65", "> 89", ""] * 30)
    loaded = load(frame.rename(columns={"sex": "Sex", "age": "Age (years)"}))
    assert loaded.description.groups == ["sex", "age_band"]
    assert loaded.examples.sex[:4].tolist() == ["F", "M", "unknown", "F"]
    assert loaded.examples.age_band[:4].tolist() == ["under 65", "65-79", "80 and over", "unknown"]
    assert load(frame, groups=[]).description.groups == []


def test_a_group_may_vary_within_a_patient_but_not_be_a_quantity(load):
    loaded = load(WARD.assign(who=ROWS // 4), patient="who", groups=["unit"])
    assert loaded.examples.unit.tolist() == WARD.unit.tolist()
    assert "Add a column of bands" in load.refusal(WARD, groups=["lactate"])


def test_the_description_holds_no_cell(load):
    text = load(WARD, groups=["unit"]).description.model_dump_json().lower()
    assert "surgical" not in text


@settings(max_examples=4, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.floats(-1e30, 1e30) | st.just(np.nan), min_size=6, max_size=6))
def test_a_hospital_reads_back_what_was_loaded(load, shard_engine, numbers):
    texts = ['say "hi"', "a\\", "x,y", "[null]", None, "é\n2"]
    frame = pd.DataFrame({"n": numbers, "t": texts, "died": ["no", "yes"] * 3})
    dataset = load.spec(frame, features=["n", "t"])
    placement = split_own(stage(dataset, load.folder / "cache"), dataset, load.folder)
    import_bundle(shard_engine, load.folder / "table.bundle")
    with shard_engine.connect() as connection:
        number = connection.exec_driver_sql("SELECT id FROM datasets").scalar_one()
    expected = frame[["n", "t"]].assign(t=frame.t.str.replace("\n", " "))
    found = as_frame(TABLE.extract(Shard(shard_engine, number, placement)))
    pd.testing.assert_frame_equal(found, expected, check_exact=True)
