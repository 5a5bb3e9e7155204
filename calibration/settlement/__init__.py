"""Fetches facts, applies the rules, and records outcomes with their evidence."""
