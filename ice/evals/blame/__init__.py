"""Find the step that costs an evaluation the most, by forking its wrong rows' choices."""

from ice.evals.blame._forking import blame
from ice.evals.blame._report import Fix, Raised, Report, Step, WrongRow, report

__all__ = ["Fix", "Raised", "Report", "Step", "WrongRow", "blame", "report"]
