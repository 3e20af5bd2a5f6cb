"""Drivers, devices and OpenCL calls."""
