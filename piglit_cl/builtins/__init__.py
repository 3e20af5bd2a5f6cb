"""The expected results of builtin functions, with one table row per builtin."""
