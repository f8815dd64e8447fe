"""Generated folders in each layout, and what a load makes of them."""

import gzip
import json
import struct
import zlib

import numpy as np
import pandas as pd
from PIL import Image

from fedward.spec.dataset import DatasetSpec
from fedward_data.splitting.staging import stage
from tests.loading.sources import query


def write_image(path, bright=False):
    """Noise that follows from the path, with a bright lower half if asked."""
    path.parent.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(zlib.crc32("/".join(path.parts[-3:]).encode()))
    pixels = rng.integers(0, 120, (16, 16), np.uint8)
    pixels[8:] += 120 * bright
    Image.fromarray(pixels).save(path)


def write_own(folder, text, images=None):
    """A label table, and an image for the first cell of each of its rows."""
    lines = text.split()
    for name in [line.split(",")[0] for line in lines[1:]] if images is None else images:
        write_image(folder / name)
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder


def write_nih(folder):
    rows = [
        "00000001_000.png,Effusion|Mass,0,1,64,M,PA",
        "00000001_001.png,No Finding,1,1,65,M,AP",
        "00000002_000.png,Pleural_Thickening,0,2,412,F,PA",
        "00000003_000.png,Atelectasis|Effusion,0,3,81,F,PA",
    ]
    for at, row in enumerate(rows):
        write_image(folder / f"images_00{at % 2}" / "images" / row.split(",")[0])
    (folder / "Data_Entry_2017_v2020.csv").write_text(
        "Image Index,Finding Labels,Follow-up #,Patient ID,Patient Age,Patient Gender,"
        "View Position,OriginalImage[Width,Height],OriginalImagePixelSpacing[x,y]\n"
        + "".join(f"{row},2500,2048,0.171,0.171\n" for row in rows)
    )
    (folder / "BBox_List_2017.csv").write_text("Image Index,Finding Label\n00000001_000.png,Mass\n")
    (folder / "test_list.txt").write_text("00000003_000.png\n")
    return folder


def write_chexpert(folder):
    tables = {
        "train": [
            "patient00001/study1/view1_frontal.jpg,Female,68,Frontal,AP,,1.0",
            "patient00001/study1/view2_lateral.jpg,Female,68,Lateral,,,1.0",
            "patient00002/study1/view1_frontal.jpg,Male,87,Frontal,PA,1.0,",
            "patient00002/study2/view1_frontal.jpg,Male,88,Frontal,AP,,-1.0",
            "patient00003/study1/view1_frontal.jpg,Unknown,41,Frontal,AP,,0.0",
        ],
        "valid": ["patient64541/study1/view1_frontal.jpg,Male,73,Frontal,AP,0.0,1.0"],
    }
    for name, rows in tables.items():
        for row in rows:
            write_image(folder / name / row.split(",")[0])
        (folder / f"{name}.csv").write_text(
            "Path,Sex,Age,Frontal/Lateral,AP/PA,No Finding,Pleural Effusion\n"
            + "".join(f"CheXpert-v1.0-small/{name}/{row}\n" for row in rows)
        )
    return folder


def write_mimic_cxr(folder):
    images = [
        ("aa-01", 10000001, 50000001, "PA", 21890506, "train"),
        ("aa-02", 10000001, 50000001, "LL", 21890506, "train"),
        ("bb-01", 10000002, 50000002, "AP", 21500101, "validate"),
        ("bb-02", 10000002, 50000003, "AP", 21500101, "validate"),
        ("bb-03", 10000002, 50000004, "AP", 21500101, "validate"),
        ("cc-01", 11000003, 50000005, "AP", 21300101, "test"),
        ("cc-02", 11000003, 50000005, "", 21300101, "test"),
    ]
    for dicom, subject, study, *_ in images:
        write_image(folder / f"files/p{str(subject)[:2]}/p{subject}/s{study}/{dicom}.jpg")
    names = ["dicom_id", "subject_id", "study_id", "ViewPosition", "StudyDate", "split"]
    frame = pd.DataFrame(images, columns=names)
    frame[names[:-1]].to_csv(folder / "mimic-cxr-2.0.0-metadata.csv.gz", index=False)
    frame[[*names[:3], "split"]][::-1].to_csv(folder / "mimic-cxr-2.0.0-split.csv.gz", index=False)
    (folder / "mimic-cxr-2.0.0-chexpert.csv").write_text(
        "subject_id,study_id,Edema,Pleural Effusion\n11000003,50000005,,1.0\n"
        "10000001,50000001,0.0,1.0\n10000002,50000002,1.0,\n10000002,50000003,,-1.0\n"
    )
    return folder


def write_mimic_iv(folder):
    (folder / "hosp").mkdir(parents=True)
    (folder / "hosp/patients.csv").write_text(
        "subject_id,gender,anchor_age,anchor_year\n10000002,M,30,2150\n10000001,F,60,2180\n"
    )
    (folder / "hosp/admissions.csv").write_text(
        "subject_id,hadm_id,admittime,insurance,race\n"
        "10000001,2,2189-05-06 10:00:00,Medicare,WHITE\n"
        "10000001,1,2180-01-01 10:00:00,Medicaid,BLACK/CAPE VERDEAN\n"
    )
    return folder


def write_idx(folder, train=1000, test=200, classes=4):
    """Each image is filled with its label plus one."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, count in (("train", train), ("t10k", test)):
        labels = np.arange(count, dtype=np.uint8) % classes
        images = np.broadcast_to(labels[:, None, None] + 1, (count, 16, 18))
        for what, array in (("images-idx3", images), ("labels-idx1", labels)):
            header = struct.pack(f">{array.ndim + 1}I", 0x800 + array.ndim, *array.shape)
            (folder / f"{name}-{what}-ubyte.gz").write_bytes(
                gzip.compress(header + array.tobytes())
            )
    return folder


def dataset(path, split="source", partition=None, **options):
    source = {"kind": "images", "path": path, **options}
    return DatasetSpec(name="images", source=source, split=split, partition=partition)


def staged(cache, path, **options):
    return stage(dataset(path, **options), cache / "cache")


def examples(result):
    """A row for each example, with its patient, class, given split, pixels and attributes."""
    frame = query(
        result.path,
        "SELECT key, label, split, pixels, patients.attributes AS own, examples.attributes"
        " FROM examples JOIN patients USING (patient) JOIN images USING (example)"
        " LEFT JOIN assignments USING (patient) ORDER BY example",
    )
    pairs = zip(frame.pop("own"), frame.pop("attributes").fillna("{}"), strict=True)
    return frame.join(pd.DataFrame([json.loads(a) | json.loads(b) for a, b in pairs]))


def left_out(result):
    """By reason, the number of images."""
    tables = [each for each in result.report.tables if each.title == "Images left out"]
    return {row[0]: row[1] for table in tables for row in table.rows}
