"""Reads agents' written answers: finds the forecast, and checks the facts behind it."""
