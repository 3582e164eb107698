"""Estimators of the entropy production rate, behind `arrowts.entropy_production`."""
