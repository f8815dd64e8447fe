import pytest

from fedward.errors import FedwardError
from fedward.spec.experiment import located, read_experiment

DATASET = "dataset: {name: mitbih, source: {kind: wfdb, path: mitdb}}\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.fixture
def write(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "experiment.yaml").write_text(text, encoding)
        return tmp_path / "experiment.yaml"

    return write


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DATASET + "run: {rouns: 3}", 'run: unknown key "rouns". Did you mean "rounds"?'),
        (DATASET + "hospitals: five", "hospitals: Input should be a valid integer"),
        (DATASET + "hospitals: 0", "hospitals: Input should be greater than or equal to 1"),
        (DATASET + "run: {seed: 1}\nrun: {seed: 2}", 'line 3: "run" is repeated'),
        ("dataset: {name: a, source: {kind: wfbd}}", 'unknown source "wfbd". Did you mean "wfdb"?'),
        ("dataset: {name: a, source: {kind: wfdb}}", "dataset.source.path: this key is required"),
        ("dataset: {name: ../a, source: {kind: wfdb, path: a}}", "dataset.name: a name has"),
        ("dataset: {name: mitbih, source: synthetic-ecg}", 'try "synthetic-mitbih"'),
        ("", "it should hold keys"),
        ("dataset: [", "line 1"),
        ("a: " + "[" * 5000, "limit of 20 levels"),
        (BOMB, "limit of 200,000 values"),
        ("a: &a [*a]", "limit of 200,000 values"),
        ("#" * 1_000_001, "limit of 1,000,000 bytes"),
        ("a: !!python/object/apply:os.getcwd []", "could not determine a constructor"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_refused_with_its_cause(write, text, message):
    with pytest.raises(FedwardError) as refusal:
        read_experiment(write(text))
    assert message in str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(write, encoding):
    text = DATASET + "run:\n"
    assert read_experiment(write(text)) == read_experiment(
        write(text.replace("\n", "\r\n"), encoding)
    )


def test_a_choice_may_be_typed_in_any_case_and_other_text_keeps_its_own(write):
    text = (
        "dataset: {{name: Ward, source: {{kind: {}, path: Ward}}, partition: {}}}\n"
        "run: {{name: AUROC, strategy: {}, best_by: {}}}\nstudy: {{arms: [{}]}}"
    )
    words = ["WFDB", "IID", "FedAvg", "AUROC", "Alone"]
    typed = read_experiment(write(text.format(*words)))
    assert typed == read_experiment(write(text.format(*map(str.lower, words))))
    assert (typed.dataset.name, typed.run.name, typed.run.best_by) == ("Ward", "AUROC", "auroc")


def test_words_and_numbers_stay_as_typed(write):
    text = (
        "dataset: {name: a, source: {kind: wfdb, path: a}, partition: {kind: explicit, patients: "
    )
    experiment = read_experiment(write(text + "[[007, 100, no, 12:30]]}}"))
    assert experiment.dataset.partition.patients == [["007", "100", "no", "12:30"]]


def test_a_path_is_found_beside_the_file_and_then_in_the_data_folder(write, tmp_path, monkeypatch):
    monkeypatch.setenv("FEDWARD_DATA_DIR", str(tmp_path / "data"))
    file = write(DATASET)
    dataset = read_experiment(file).dataset
    with pytest.raises(FedwardError, match=r'"mitdb" was not found.*fedward data fetch'):
        located(dataset, file)
    for folder in (tmp_path / "data" / "mitdb", tmp_path / "mitdb"):
        folder.mkdir(parents=True)
        assert located(dataset, file).source.path == folder
