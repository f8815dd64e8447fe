import csv
import os
import re

import pytest
from playwright.sync_api import expect

from benchmarks.browser import chromium, login_link
from tests.fixtures import eventually

pytestmark = [pytest.mark.browser, pytest.mark.slow]

NAME = "<script>document.title='run'</script><b>x"
POINTS = "document.querySelector('.chart').data?.[0].x.length"
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, federation):
    """It must log no error, and ask no other origin for anything."""
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    page.set_default_timeout(120_000)
    errors, requests = [], []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    page.close()
    assert errors == []
    assert [url for url in requests if not url.startswith(federation.client.url)] == []


def look(page, name):
    """With FEDWARD_SCREENSHOTS=DIR, each page is saved there."""
    if folder := os.environ.get("FEDWARD_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png", full_page=True)


def test_a_run_is_started_watched_cancelled_and_compared(page, federation):
    other, _ = federation.train(rounds=5, strategy="fedadam")
    page.goto(login_link(federation.client))
    page.get_by_role("link", name="Start a run or study").click()
    assert "token" not in page.url
    page.get_by_label("Data set").select_option("synthetic-ecg")
    assert "lenet" not in page.get_by_label("Model").first.inner_text()
    page.get_by_label("Name").fill(NAME)
    page.get_by_label("Rounds").fill("100000")
    look(page, "start")
    page.get_by_label("Rounds").press("Enter")

    expect(page.get_by_role("heading", level=1)).to_contain_text(NAME)
    id = int(page.url.rpartition("/")[2])
    try:
        drawn = eventually(lambda: page.evaluate(POINTS))
        eventually(lambda: page.evaluate(POINTS) > drawn)
        page.get_by_role("button", name="Cancel run").click()
        expect(page.get_by_text("It was cancelled on request")).to_be_visible()
    finally:
        stopped = federation.client.cancel(id)
    look(page, "cancelled")

    page.get_by_label("Rounds to add").fill("1")
    page.get_by_role("button", name="Add rounds").click()
    expect(page.get_by_role("heading", name="ROC curve")).to_be_visible()
    last = federation.client.rounds(id)[-1]
    assert page.evaluate(POINTS) == last.round == stopped.completed_rounds + 1
    expect(page.locator(".figures")).to_contain_text(f"{last.metrics['f1']:.3f}")
    look(page, "run")
    with page.expect_download() as saving:
        page.get_by_role("button", name="Rounds as CSV").click()
    with saving.value.path().open() as file:
        assert {row["name"] for row in csv.DictReader(file)} == {NAME}

    page.get_by_role("link", name="Runs", exact=True).click()
    for each in (id, other.id):
        page.get_by_label(f"Compare run {each}", exact=True).check()
    look(page, "runs")
    page.get_by_role("button", name="Compare the ticked runs").click()
    page.emulate_media(color_scheme="dark")
    expect(page.locator(".legend")).to_contain_text(NAME)
    expect(page.get_by_role("row", name=re.compile("strategy.name fedavg fedadam"))).to_be_visible()
    look(page, "compare")


def test_a_study_is_started_and_its_report_opens(page, federation):
    page.goto(login_link(federation.client))
    page.get_by_role("link", name="Start a run or study").click()
    page.get_by_label("A study").check()
    page.get_by_label("Data set").select_option("synthetic-ecg")
    page.get_by_label("Rounds").fill("1")
    page.get_by_role("button", name="Start", exact=True).click()
    expect(page.frame_locator("iframe").locator("body")).to_contain_text("hospital-5")
    look(page, "study")
    for name, text in (
        ("Studies", "completed"),
        ("Hospitals", "Training patients"),
        ("Ledger", "The ledger verifies"),
    ):
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.locator("main")).to_contain_text(text)
        look(page, name.lower())


def test_the_read_token_logs_in_and_is_offered_no_change(page, federation):
    home = federation.embedded.home
    run, _ = federation.train(rounds=1)
    page.goto(f"{federation.client.url}/#/runs/{run.id}")
    page.get_by_label("Token").fill(home.tokens()["FEDWARD_READ_TOKEN"])
    look(page, "login")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Last model")).to_be_enabled()
    expect(page.get_by_role("button", name="Add rounds")).to_be_hidden()
    expect(page.get_by_role("link", name="Start a run or study")).to_be_hidden()


def test_a_metric_that_is_chosen_while_another_loads_is_the_one_drawn(page, federation):
    run, rounds = federation.train(rounds=2)
    held = []
    page.route("**/series?*by_hospital=f1", lambda route: held.append(route))
    page.goto(login_link(federation.client))
    with page.expect_request("**/series?*"):
        page.get_by_role("link", name=f"Run {run.id}", exact=True).click()
    page.get_by_label("Metric by hospital").select_option("loss")
    held.pop().continue_()
    losses = pytest.approx([each.by_hospital["hospital-1"]["loss"] for each in rounds], abs=1e-4)
    first_line = "document.querySelectorAll('.chart')[2].data?.[0].y"
    eventually(lambda: page.evaluate(first_line) == losses)
