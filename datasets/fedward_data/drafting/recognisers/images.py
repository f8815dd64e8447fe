"""A folder of images with their labels, or of idx files, or with a collection for each site."""

from contextlib import suppress
from pathlib import Path

from fedward.errors import FedwardError
from fedward.spec.sources.images import ImagesSource
from fedward_data import drafting
from fedward_data.drafting import Draft, DraftRequest, Recogniser, Setting
from fedward_data.drafting.recognisers.table import label_setting, positive_setting
from fedward_data.sources.images import chest
from fedward_data.sources.images.folder import Folder, file_column, read_labels
from fedward_data.sources.images.idx import idx_files
from fedward_data.sources.images.reader import gather
from fedward_data.sources.table.cells import categories
from fedward_data.sources.table.cohort import labelled
from fedward_data.sources.table.sheet import quoted

PATIENTS_PER_HOSPITAL = 20


def _fits(path: Path) -> bool:
    if not path.is_dir():
        return False
    folder = Folder(path)
    return bool(idx_files(folder.others) or chest.collections_in(folder) or _label_tables(folder))


def _draft(request: DraftRequest) -> Draft:
    folder = Folder(request.path)
    kind, path = Setting("kind", "images"), Setting("path", request.written(request.path))
    if idx_files(folder.others):
        if request.label or request.positive:
            raise FedwardError("the label of idx files is fixed. Leave out --label and --positive.")
        why = "Images are dealt to them at random."
        hospitals = Setting("hospitals", drafting.USUAL_HOSPITALS, why)
        return Draft("Images in idx files, such as MNIST's.", [kind, path], hospitals)

    folders, known = {"": folder}, chest.collections_in(folder)
    if len(known) > 1:
        children = {each.name: table.relative_to(folder.root).parts[0] for each, table in known}
        folders = {site: Folder(folder.root / child) for site, child in children.items()}
        written = {site: request.written(each.root) for site, each in folders.items()}
        path = Setting("path", written, "Each collection is a hospital.")
    settings = _of_collection(request) if known else _of_table(request, folder)

    # Read as a load would, but for the pixels, so that no file is written that would be refused.
    dataset = drafting.as_dataset([kind, path, *settings])
    assert isinstance(dataset.source, ImagesSource)
    cohort = gather(folders, dataset)
    rows = cohort.included
    if not known:
        patient = cohort.listings[""].patient
        why = "All images of one patient stay on one side of the split."
        named = patient.name if patient else "COLUMN"
        settings.append(Setting("patient", named, why, in_force=bool(patient)))
    size = Setting("size", dataset.source.size, "Each image is resized to this many pixels a side.")
    patients = rows["patient"].nunique()
    origin = " and ".join(each.name for each, _ in known) or "a label table"
    return Draft(
        f"{len(rows):,} labelled images of {patients:,} patients, from {origin}.",
        [kind, path, *settings, size],
        drafting.hospitals_for(patients, PATIENTS_PER_HOSPITAL) if "" in folders else None,
    )


def _of_collection(request: DraftRequest) -> list[Setting]:
    if request.positive:
        raise FedwardError("name a finding with --label, and leave out --positive.")
    why = f"The finding. Every collection has {', '.join(chest.IN_ALL)}."
    return [Setting("label", request.label or "Pleural Effusion", why)]


def _of_table(request: DraftRequest, folder: Folder) -> list[Setting]:
    table, *others = _label_tables(folder)
    if others:
        names = quoted(each.name for each in (table, *others))
        raise FedwardError(f"{folder.root} has several label tables: {names}. Join them into one.")
    sheet = read_labels(table)
    label = label_setting(sheet, request.label)
    outcomes = categories(labelled(sheet, label.value).column(label.value, "--label"))
    return [
        Setting("table", table.relative_to(folder.root).as_posix()),
        Setting("file", file_column(sheet, table).name),
        label,
        positive_setting(outcomes, request.positive),
    ]


def _label_tables(folder: Folder) -> list[Path]:
    """Those with a column that names the folder's images."""
    found = []
    for table in folder.tables() if folder.images else ():
        with suppress(FedwardError):
            file_column(read_labels(table), table)
            found.append(table)
    return found


RECOGNISER = Recogniser("images with a label table", _fits, _draft, rank=-2, takes_label=True)
