"""Each hospital's beats as arrays on disk, so that the baselines see what Fedward sees."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from fedward.dataset import hospital_names
from fedward_cli.launch.delivery import read_with_source
from fedward_cli.launch.home import Home
from fedward_data.inputs.beats import SCALED_WINDOWS
from fedward_data.splitting.distribution import distribute
from fedward_data.splitting.staging import stage
from fedward_hospital.node.site import Site, SiteSettings

EXPERIMENT = Path(__file__).parents[1] / "examples" / "ecg-thesis-noniid.yaml"


def write_arrays(folder: Path, file: Path = EXPERIMENT) -> list[Path]:
    """Returns a folder for each hospital."""
    experiment = read_with_source(file)
    dataset, names = experiment.dataset, hospital_names(experiment.hospitals or 5)
    with TemporaryDirectory() as root:
        home = Home(Path(root))
        home.prepare(names)
        home.database("").parent.mkdir()
        distribute(stage(dataset, home.cache), dataset, names, home.inboxes, reference=False)
        for name in names:
            site = Site(SiteSettings.model_validate(home.site_settings(name)))
            site.take_deliveries()
            shard = site.shards[dataset.name]
            windows = SCALED_WINDOWS.extract(shard).values
            abnormal = np.isin(shard.examples.labels, shard.description.positive)
            (folder / name).mkdir(parents=True, exist_ok=True)
            for split in ("train", "test"):
                rows = shard.examples.rows(split)
                np.save(folder / name / f"{split}-x.npy", windows[rows])
                np.save(folder / name / f"{split}-y.npy", abnormal[rows])
            site.engine.dispose()
    return [folder / name for name in names]
