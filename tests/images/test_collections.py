import numpy as np
import pandas as pd
import pytest

from fedward.errors import FedwardError
from fedward_data.sources.images.chest import LATERAL, UNCERTAIN
from tests.images import files
from tests.images.files import examples, left_out, staged
from tests.loading.sources import distributed

OFFICIAL = {"kind": "named", "name": "official"}


def test_chestxray14(tmp_path):
    folder = files.write_nih(tmp_path / "nih")
    result = staged(tmp_path, folder, label="effusion", split=OFFICIAL)
    found = examples(result)
    assert found.label.tolist() == [1, 0, 0, 1]
    assert found.key.tolist() == [f"ChestX-ray14 {number}" for number in (1, 1, 2, 3)]
    assert found.age_band.tolist() == ["under 65", "65-79", "unknown", "80 and over"]
    assert found.sex.tolist() == ["M", "M", "F", "F"]
    assert found.split.tolist() == ["train", "train", "train", "test"]
    assert result.description.classes == ["not pleural effusion", "pleural effusion"]

    other = examples(staged(tmp_path, folder, label="Pleural Thickening", groups=["view"]))
    assert other.label.tolist() == [0, 0, 1, 0]
    assert other["view"].tolist() == ["pa", "ap", "pa", "pa"]
    assert other.split.isna().all()


def test_chexpert(tmp_path):
    result = staged(
        tmp_path, files.write_chexpert(tmp_path / "c"), label="Effusion", split=OFFICIAL
    )
    found = examples(result)
    assert found.key.tolist() == [f"CheXpert {number}" for number in (1, 2, 3, 64541)]
    assert found.label.tolist() == [1, 0, 0, 1]
    assert found.sex.tolist() == ["F", "M", "unknown", "M"]
    assert found.split.tolist() == ["train", "train", "train", "test"]
    assert left_out(result) == {LATERAL: 1, UNCERTAIN: 1}


@pytest.mark.parametrize(
    ("options", "labels"),
    [
        ({"uncertain": "positive"}, [1, 0, 1, 0, 1]),
        ({"uncertain": "negative"}, [1, 0, 0, 0, 1]),
        ({"lateral": True}, [1, 1, 0, 0, 1]),
    ],
)
def test_the_rules_for_uncertain_findings_and_lateral_views(tmp_path, options, labels):
    result = staged(tmp_path, files.write_chexpert(tmp_path / "c"), label="Effusion", **options)
    assert examples(result).label.tolist() == labels


def test_a_missing_image_is_not_replaced_by_another_patients(tmp_path):
    folder = files.write_chexpert(tmp_path / "c")
    (folder / "train/patient00001/study1/view2_lateral.jpg").rename(
        folder / "train/patient00003/study1/view2_lateral.jpg"
    )
    result = staged(tmp_path, folder, label="Effusion", lateral=True)
    assert left_out(result)["there is no such image in the folder"] == 1


def test_mimic_cxr_takes_its_groups_from_mimic_iv(tmp_path):
    folder, records = files.write_mimic_cxr(tmp_path / "m"), files.write_mimic_iv(tmp_path / "iv")
    result = staged(tmp_path, folder, label="Pleural Effusion", mimic_iv=records, split=OFFICIAL)
    assert examples(result).drop(columns="pixels").to_numpy().tolist() == [
        ["MIMIC-CXR 10000001", 1, "train", "F", "65-79", "black", "medicaid"],
        ["MIMIC-CXR 10000002", 0, "train", "M", "under 65", "unknown", "unknown"],
        ["MIMIC-CXR 11000003", 1, "test", "unknown", "unknown", "unknown", "unknown"],
    ]
    assert left_out(result) == {LATERAL: 2, UNCERTAIN: 1, "it has no label": 1}

    alone = staged(tmp_path, folder, label="Pleural Effusion")
    assert alone.description.groups == []
    assert any("mimic_iv" in line for line in alone.report.lines)


def test_each_collection_is_a_hospital_beside_a_sites_own_images(tmp_path):
    sites = {
        "a": files.write_nih(tmp_path / "nih"),
        "b": files.write_chexpert(tmp_path / "chexpert"),
        "c": files.write_mimic_cxr(tmp_path / "mimic"),
        "d": files.write_own(tmp_path / "own", "file,effusion,patient x.png,1,1 y.png,0,2"),
    }
    dataset = files.dataset(sites, {"kind": "patients", "test": 0}, label="Effusion")
    frame, placements = distributed(dataset, 4, tmp_path)
    assert frame.groupby("hospital").label.agg(list).tolist() == [
        [1, 0, 0, 1],
        [1, 0, 0, 1],
        [1, 0, 1],
        [1, 0],
    ]
    assert frame.key.nunique() == 3 + 4 + 3 + 2  # three of the sites have a patient 1
    assert [each.label for each in placements.values()] == list(sites)
    assert placements["hospital-3"].description.groups == ["sex", "age_band"]
    with pytest.raises(FedwardError, match="both ChestX-ray14 and CheXpert"):
        staged(tmp_path, tmp_path, label="Effusion")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "say what is to be found.*Atelectasis"),
        ({"label": "Pnemonia"}, "for CheXpert.*Pneumonia"),
        ({"label": "Edema"}, 'lacks the column "Edema"'),
        ({"label": "Effusion", "patient": "Path"}, "`patient` does not apply to CheXpert"),
        ({"label": "Effusion", "groups": ["race"]}, "groups:.*race"),
        ({"label": "Effusion", "split": OFFICIAL | {"name": "oficial"}}, "split:.*official"),
    ],
)
def test_options_that_do_not_fit_are_refused(tmp_path, options, message):
    with pytest.raises(FedwardError, match=message):
        staged(tmp_path, files.write_chexpert(tmp_path / "c"), **options)


def test_a_finding_that_is_not_understood_is_never_taken_as_absent(tmp_path):
    for table, old, new in (
        (files.write_chexpert(tmp_path / "c") / "train.csv", "-1.0", "maybe"),
        (files.write_nih(tmp_path / "n") / "Data_Entry_2017_v2020.csv", "n|M", "n & M"),
    ):
        table.write_text(table.read_text().replace(old, new))
        with pytest.raises(FedwardError, match=f"{new}.*data row"):
            staged(tmp_path, table.parent, label="Effusion")


@pytest.mark.real_data
def test_real_x_rays_are_split_by_patient(tmp_path, real_data):
    folder = real_data / "chest-xray"
    frame, _ = distributed(files.dataset(folder, label="Effusion", size=16), 3, tmp_path)
    given = pd.read_csv(folder / "Data_Entry_2017_v2020.csv")
    frame = frame.sort_values("example")
    assert np.array_equal(frame.label, given["Finding Labels"].str.contains("Effusion"))
    by_patient = frame.groupby(given["Patient ID"].to_numpy())
    assert (by_patient[["split", "hospital"]].nunique() == 1).all(axis=None)
    assert set(frame.split) == {"train", "validation", "test"}
