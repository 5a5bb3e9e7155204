"""An example case library, with predictions, verdicts, an overlay and coverage targets.

A model wrote the cases. Their reviews, the agents, the forecasts and the fact tables are made up.
"""

from pathlib import Path

FOLDER = Path(__file__).parent
