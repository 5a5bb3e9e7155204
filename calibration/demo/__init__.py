"""The files of the demo: a small library on real prices, and three baselines' predictions."""
