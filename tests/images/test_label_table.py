import shutil

import numpy as np
import pytest
from PIL import Image

from fedward.errors import FedwardError
from fedward_data.sources.images.pixels import DAMAGED
from fedward_data.sources.images.reader import COPY, NO_PATIENTS
from tests.images.files import examples, left_out, staged, write_image, write_own


@pytest.fixture
def load(tmp_path):
    def load(text=None, images=None, **options):
        if text:
            write_own(tmp_path / "own", text, images)
        return staged(tmp_path, tmp_path / "own", **{"label": "sick", "size": 16} | options)

    return load


def test_each_image_keeps_its_row_when_others_are_left_out(load, tmp_path):
    rows = "a.png,yes,1 cut.png,no,2 gone.png,no,3 b.png,,4 c.png,no, copy.png,no,5 d.png,No,01"
    folder = write_own(tmp_path / "own", f"file,sick,patient_id {rows} d.png,no,1")
    (folder / "gone.png").unlink()
    (folder / "cut.png").write_bytes((folder / "cut.png").read_bytes()[:100])
    shutil.copy(folder / "a.png", folder / "copy.png")
    write_image(folder / "unlisted.png")
    write_image(folder / ".thumbnails/a.png")
    result = load()
    found = examples(result)
    assert found[["key", "label"]].to_numpy().tolist() == [["1", 1], ["1", 0]]
    assert found.pixels.tolist() == [Image.open(folder / n).tobytes() for n in ("a.png", "d.png")]
    assert left_out(result) == {
        DAMAGED: 1,
        COPY: 1,
        "there is no such image in the folder": 1,
        "it has no label": 1,
        "it has no patient": 1,
        "it is listed twice": 1,
    }
    assert "1 images in the folder have no row in the label table." in result.report.lines
    assert result.description.classes == ["not sick", "sick"]


@pytest.mark.parametrize(
    "name", ["scans/a.png", "a.png", "A.PNG", "a", "a.jpg", r"D:\x\scans\a.png"]
)
def test_an_image_is_found_however_it_is_named(load, name):
    result = load(f"image,sick {name},1 b.png,0", ["scans/a.png", "scans/b.png"], file="image")
    assert examples(result).label.tolist() == [1, 0]
    assert result.description.notes == [NO_PATIENTS]


def test_no_file_outside_the_folder_is_read(load, tmp_path):
    write_image(tmp_path / "secret.png")
    result = load(f"file,sick ../secret.png,1 {tmp_path}/secret.png,1 a.png,0", ["a.png"])
    assert len(examples(result)) == 1


def test_classes_groups_and_columns_to_split_and_partition_by(load):
    rows = [f"{n}.png,{'abc'[n % 3]},{n},{'mf'[n % 2]},{60 + 4 * n},W{n % 2},{n}" for n in range(6)]
    result = load(
        f"file,sick,mrn,Gender,Age,ward,batch {' '.join(rows)}",
        split={"kind": "column", "column": "batch", "test": ["4", "5"]},
        partition={"kind": "column", "column": "ward"},
        channels=3,
    )
    found, description = examples(result), result.description
    assert (description.classes, description.positive) == (["a", "b", "c"], [])
    assert description.groups == ["sex", "age_band"]
    assert found.label.tolist() == [0, 1, 2] * 2
    assert found.split.tolist() == ["train"] * 4 + ["test"] * 2
    assert found.ward.tolist() == ["W0", "W1"] * 3
    assert result.natural_hospitals == 2
    assert {len(each) for each in found.pixels} == {np.prod(description.details["shape"])} == {768}


@pytest.mark.parametrize(
    ("text", "images", "options", "message"),
    [
        ("file,sick a.png,1", ["x/a.png", "y/a.png"], {}, "could be x/a.png or y/a.png"),
        ("file,sick a.png,1 a.png,0", None, {}, 'lists "a.png" more than once'),
        ("file,sick a.png,1", ["b.png"], {}, 'every image.*no such image.*"a.png"'),
        ("file,mask,sick a.png,b.png,1", None, {}, 'under `file`.*"file", "mask"'),
        ("file,sick,mrn,subject a.png,1,1,1", None, {}, "under `patient`"),
        ("file,ill a.png,1", None, {}, 'lacks the column "sick"'),
        ("file,sick a.png,1", None, {"lateral": True}, "`lateral` does not apply"),
        ("file,sick a.png,1", None, {"table": "other.csv"}, "cannot read.*other.csv"),
        (
            "file,sick,mrn,set a.png,1,7,train b.png,0,7,test",
            None,
            {"split": {"kind": "column", "column": "set", "test": ["test"]}},
            "both the training and the test set",
        ),
    ],
)
def test_what_is_ambiguous_is_refused(load, text, images, options, message):
    with pytest.raises(FedwardError, match=message):
        load(text, images, **options)


def test_a_folder_that_lacks_images_or_labels_is_refused(load, tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/a.dcm").touch()
    with pytest.raises(FedwardError, match="convert DICOM"):
        load()
    (tmp_path / "own/a.png").touch()
    with pytest.raises(FedwardError, match="no label table"):
        load()
    with pytest.raises(FedwardError, match=f"every image.*{DAMAGED}"):
        load("file,sick a.png,1", [])
