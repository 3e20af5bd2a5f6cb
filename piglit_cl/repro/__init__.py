"""Reproducers: records the calls and checks of a failure, and renders them as C or as a program test."""
