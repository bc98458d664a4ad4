"""Fits recall's table of weights to folders of labelled queries."""
