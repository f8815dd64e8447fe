"""Each start loads the generated data sets, but not over what a user loaded under their names."""

import pytest

from fedward.spec.dataset import DatasetSpec
from fedward_cli.launch import delivery, sites
from tests.fixtures import eventually, federation_in_process

OWN_CHOICE = {"name": "synthetic-icu", "source": {"kind": "synthetic-icu", "patients": 200}}


@pytest.mark.slow
def test_other_data_under_a_default_name_stays_until_it_is_unloaded(tmp_path):
    with federation_in_process(tmp_path, hospitals=1) as federation:
        home, client = federation.embedded.home, federation.client

        def patients_after_a_start():
            delivery.load_defaults(home, client)
            return client.dataset("synthetic-icu").total.patients

        federation.load(OWN_CHOICE)
        assert patients_after_a_start() <= 200
        assert client.dataset("synthetic-ecg").total.patients == 80

        delivery.unload("synthetic-icu", home, client)
        assert not list(home.cache.glob("*.replaced"))
        assert patients_after_a_start() > 1000

        sites.load_own(DatasetSpec(**OWN_CHOICE), "hospital-1", home.inboxes / "hospital-1")
        eventually(lambda: not all(each.simulated for each in client.hospitals()[0].datasets))
        before = client.hospitals()[0].datasets
        delivery.load_defaults(home, client)
        assert client.hospitals()[0].datasets == before
