"""Selects the environment variables that results record: those that configure drivers, except secrets."""

import re
from collections.abc import Mapping

_DRIVER = re.compile(
    r"(CUDA|POCL|RUSTICL|OCL|OCLGRIND|OPENCL|CL|CLOVER|CLVK|MESA|GALLIUM|LP|NIR|AMD_OCL|GPU|HSA|ROCR|IGC|NEO"
    r"|PIGLIT_CL)_\w+|LD_PRELOAD|LD_LIBRARY_PATH|(AMD|INTEL|R600|RADEON|NOUVEAU)_DEBUG"
)
_SECRET = re.compile(r"TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|AUTH|(^|_)((API)?KEY|PASS|PWD)($|_)", re.IGNORECASE)


def select_recorded_variables(inherited: Mapping[str, str], overrides: Mapping[str, str]) -> dict[str, str]:
    """Return the driver variables of `inherited` and `overrides` (--env). Other variables may contain secrets."""
    variables = sorted({**inherited, **overrides}.items())
    return {name: value for name, value in variables if _DRIVER.fullmatch(name) and not _SECRET.search(name)}
