"""The kinds of test that a profile holds: program files, Python tests and external programs."""
