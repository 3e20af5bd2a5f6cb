"""The types, memory orders and memory scopes that the atomic tests share."""

from dataclasses import dataclass

import numpy as np

from piglit_cl.numeric.types import DOUBLE, FLOAT, INT, LONG, UINT, ULONG

INT64_ATOMICS = "cl_khr_int64_base_atomics cl_khr_int64_extended_atomics"
DTYPES = {scalar.name: scalar.dtype for scalar in (INT, UINT, LONG, ULONG, FLOAT, DOUBLE)}
POINTER_SIZED = {"intptr_t": "i", "uintptr_t": "u", "size_t": "u", "ptrdiff_t": "i"}
ORDER_FEATURES = {
    "relaxed": "",
    "acquire": "atomic_order_acq_rel",
    "release": "atomic_order_acq_rel",
    "acq_rel": "atomic_order_acq_rel",
    "seq_cst": "atomic_order_seq_cst",
}
SCOPE_FEATURES = {
    "sub_group": "subgroups",
    "work_group": "",
    "device": "atomic_scope_device",
    "all_svm_devices": "atomic_scope_all_devices",
    "all_devices": "atomic_scope_all_devices",
}
#: The order that replaces one that is invalid for a load, and for a store.
LOAD_ORDER = {"release": "relaxed", "acq_rel": "acquire"}
STORE_ORDER = {"acquire": "relaxed", "acq_rel": "release"}


def get_atomic_dtype(cl, type_name):
    if type_name in DTYPES:
        return DTYPES[type_name]
    return np.dtype(f"{POINTER_SIZED[type_name]}{cl.limits.address_bits // 8}")


def format_pragmas(extensions):
    return "".join(f"#pragma OPENCL EXTENSION {name} : enable\n" for name in sorted(set(extensions.split())))


@dataclass(frozen=True)
class AtomicCallForm:
    """The overload of a C11 function: without an order, with an order, or with an order and a scope."""

    order: str = ""
    scope: str = ""

    def __str__(self):
        return f"{self.order} {self.scope}".strip() or "plain"

    @property
    def features(self):
        return f"{ORDER_FEATURES[self.order or 'seq_cst']} {SCOPE_FEATURES[self.scope or 'device']}"

    @property
    def language(self):
        return "3.0" if self.scope in ("sub_group", "all_devices") else "2.0"

    def format_call(self, function, *args):
        if not self.order:
            return f"{function}({', '.join(args)})"
        load, store = (table.get(self.order, self.order) for table in (LOAD_ORDER, STORE_ORDER))
        orders = {"atomic_load": [load], "atomic_store": [store], "atomic_flag_clear": [store]}.get(
            function, [self.order, load] if "compare" in function else [self.order]
        )
        scopes = [f"memory_scope_{self.scope}"] if self.scope else []
        return f"{function}_explicit({', '.join([*args, *(f'memory_order_{order}' for order in orders), *scopes])})"
