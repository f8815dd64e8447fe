"""How long the dashboard takes to open a run of 1,000 rounds at 50 hospitals.

The run trains 20 real rounds, whose records are then repeated in the database.
"""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import Browser
from sqlalchemy import insert, select

from benchmarks.browser import chromium, login_link
from benchmarks.postgres import postgres_server
from fedward.api.runs import Round
from fedward.dataset import hospital_names
from fedward.spec.experiment import Experiment
from fedward_cli.launch import delivery
from fedward_cli.launch.embedded import embedded
from fedward_db.control.tables import rounds, runs
from fedward_db.engine import open_database

HOSPITALS, ROUNDS, REAL_ROUNDS, REPEATS = 50, 1000, 20, 5
DRAWN = f"""() => document.querySelectorAll('.chart')[2]?.data?.length == {HOSPITALS}
    && document.querySelector('.chart').data[0].x.length == {ROUNDS}
    && document.querySelector('.figures')"""


def lengthen(url: str, run: int) -> None:
    with open_database(url, "control").begin() as connection:
        real = [
            Round.model_validate_json(each) for each in connection.scalars(select(rounds.c.record))
        ]
        for n in range(REAL_ROUNDS + 1, ROUNDS + 1):
            record = real[n % REAL_ROUNDS].model_copy(update={"round": n}).model_dump_json()
            connection.execute(insert(rounds), {"run": run, "round": n, "record": record})
        connection.execute(runs.update().values(rounds=ROUNDS, completed_rounds=ROUNDS))


def opening(browser: Browser, link: str, run: int, ready: bool) -> float:
    """From a click in the list of runs, with an empty cache, to all three charts drawn."""
    with browser.new_page() as page:
        page.goto(link)
        page.wait_for_load_state("networkidle")
        while ready and not page.evaluate("() => 'Plotly' in window"):
            time.sleep(0.01)
        started = time.perf_counter()
        page.get_by_role("link", name=f"Run {run}", exact=True).click()
        while not page.evaluate(DRAWN):
            time.sleep(0.01)
        return time.perf_counter() - started


def main() -> None:
    source = {"kind": "synthetic-ecg", "patients": 4 * HOSPITALS, "minutes": 1}
    with (
        TemporaryDirectory() as home,
        postgres_server() as postgres,
        embedded(Path(home), database_url=(url := postgres.new_database())) as federation,
        chromium() as browser,
    ):
        federation.start(hospital_names(HOSPITALS))
        federation.wait_until_online()
        client = federation.client
        experiment = Experiment(dataset={"name": "synthetic-ecg", "source": source})
        delivery.load(experiment, federation.home, client, report=False)
        run = client.wait(
            client.start("synthetic-ecg", model={"max_steps": 1}, rounds=REAL_ROUNDS).id
        )
        lengthen(url, run.id)
        for ready in (False, True):
            times = [opening(browser, login_link(client), run.id, ready) for _ in range(REPEATS)]
            print(f"charts' library ready before the click, {ready}: {median(times):.2f} s")


if __name__ == "__main__":
    main()
