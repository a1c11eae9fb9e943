"""ARC, the auxiliary reconciliation control: fills gaps and replaces spikes, with no labels."""

from motewise.stream.arc.channels import FILLED, MEASURED, MISSING, OUTLIER
from motewise.stream.arc.predictors import PREDICTORS
from motewise.stream.arc.repairer import Arc

__all__ = ["FILLED", "MEASURED", "MISSING", "OUTLIER", "PREDICTORS", "Arc"]
