"""Scalar types, input values, accuracy rules and value comparison."""
