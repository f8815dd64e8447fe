"""Hospitals train copies of one network, and a strategy combines their weights."""

from fedward.models.methods import Method

AVERAGING = Method(
    aggregator="fedward_aggregator.methods.averaging",
    predictor="fedward_hospital.methods.neural.network:probabilities",
    made_of="weights",
    # Torch's optimisers import the second on first use.
    preloads=("fedward_hospital.tasks.averaging", "torch._dynamo", "scipy.signal"),
    averages=True,
    uses_gpu=True,
    sums_updates=True,
    adds_noise=True,
    # Each private round costs the same, so each should count as much.
    private_options={"class_weighting": 0, "oversample": 0, "learning_rate_decay": 1},
    fine_tunes=True,
    scales_inputs=True,
)
