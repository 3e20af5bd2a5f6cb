"""Random kernels: the generator, the interpreter that gives their expected output, and the reducer."""
