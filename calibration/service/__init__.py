"""The standing service: scheduled sweeps, notices to the operator, and HTTP."""
