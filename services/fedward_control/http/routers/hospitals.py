"""Who is online, and what each holds."""

from fastapi import APIRouter, Response

from fedward.api import Page
from fedward.api.hospitals import Dataset, Hospital, headcount_rows
from fedward.dataset import REFERENCE
from fedward.system.files import to_csv
from fedward_control.context import CSV, Context, Paging

router = APIRouter(prefix="/v1", tags=["hospitals"])


@router.get("/hospitals")
async def list_hospitals(
    control: Context, window: Paging, reference: bool = False
) -> Page[Hospital]:
    """With `reference`, also the site that holds pooled copies of simulated data sets."""
    sites = control.directory.sites().values()
    return window.of([site for site in sites if reference or site.name != REFERENCE])


@router.get("/datasets")
async def list_datasets(control: Context, window: Paging) -> Page[Dataset]:
    """Every loaded data set, by name."""
    return window.of(list(control.directory.datasets().values()))


@router.get("/datasets/{name}")
async def get_dataset(name: str, control: Context) -> Dataset:
    """Each hospital's patients, examples, prevalence and groups."""
    return control.directory.dataset(name)


@router.get("/datasets/{name}/counts.csv", response_class=Response, responses=CSV)
async def export_counts(name: str, control: Context) -> Response:
    """The same counts, with a row for each hospital and split or group."""
    return Response(to_csv(headcount_rows(control.directory.dataset(name))), media_type="text/csv")
