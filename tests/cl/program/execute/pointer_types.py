"""Kernels with many pointer arguments of different types (OpenCL C 6.9.1)."""

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.numeric.types import SCALARS, WIDTHS
from piglit_cl.testing.operands import generate_values

ITEM_COUNT, PAIR_COUNT = 64, 12


@python_test("Argument pointers to mixed types", requires=Requires(version="1.1"))
def check_mixed_pointers(cl):
    """Each source is copied to a target of its type. The types do not depend on --seed."""
    scalars = [scalar for scalar in SCALARS.values() if not scalar.feature or scalar.feature in cl.info.features]
    types = [(scalar, width) for scalar in scalars for width in WIDTHS]
    shuffled = [types[index] for index in np.random.default_rng(0).permutation(len(types))]
    groups = [shuffled[start : start + PAIR_COUNT] for start in range(0, len(types), PAIR_COUNT)]
    source = "".join(f"{scalar.pragma}\n" for scalar in scalars)
    for index, group in enumerate(groups):
        names = [scalar.get_vector_name(width) for scalar, width in group]
        parameters = ", ".join(f"global {name} *{role}_{name}" for role in ("source", "target") for name in names)
        copies = " ".join(f"target_{name}[i] = source_{name}[i];" for name in names)
        source += f"kernel void copy{index}({parameters}) {{ size_t i = get_global_id(0); {copies} }}\n"
    program = cl.build(source)
    for index, group in enumerate(groups):
        inputs = [generate_values(cl.rng, scalar.dtype, (ITEM_COUNT, width + (width == 3))) for scalar, width in group]
        outputs = [cl.output(values.dtype, values.size) for values in inputs]
        cl.launch(program, f"copy{index}", *map(cl.buffer, inputs), *outputs, global_size=[ITEM_COUNT])
        for (scalar, width), values, out in zip(group, inputs, outputs):
            actual = out.read().reshape(values.shape)
            cl.check_equal(actual[:, :width], values[:, :width], f"the copy of {scalar.get_vector_name(width)}")
