"""Creating contexts. Creation can take over a second, so each valid context is used for several checks."""

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.testing.devices import list_all_devices, list_devices

from ._context import check_context_usable, make_context_properties
from ._device import DEVICE_TYPES, UNKNOWN_TYPE, check_same_items, find_absent_type

SYNC = CL.CONTEXT_INTEROP_USER_SYNC

from_devices = ApiTest("clCreateContext")
from_type = ApiTest("clCreateContextFromType")


def make_common_arguments(cl):
    return {"properties": make_context_properties(cl), "pfn_notify": cl.callback("ppzp"), "user_data": 0x1234}


@call("clCreateContext")
def create_context(cl):
    return make_common_arguments(cl) | {"num_devices": 1, "devices": [cl.device]}


@call("clCreateContextFromType")
def create_from_type(cl):
    return make_common_arguments(cl) | {"device_type": DEVICE_TYPES[cl.info.kind]}


def add_invalid_property_case(test, valid, name, make_properties, **requirements):
    @test.case(f"CL_INVALID_PROPERTY for {name}", **requirements)
    def check_invalid_property(cl):
        # OpenCL 1.0 has no CL_INVALID_PROPERTY.
        codes = [CL.INVALID_PROPERTY] if cl.info.version >= (1, 1) else [CL.INVALID_VALUE, CL.INVALID_PROPERTY]
        cl.expect(
            codes,
            valid.name,
            **valid.make_arguments(cl, {"properties": make_context_properties(cl, *make_properties(cl))}),
        )


def add_common_rules(test, valid):
    test.refuses(valid, CL.INVALID_VALUE, "user_data without a callback", pfn_notify=None)
    # NULL is also an invalid value of the property.
    test.refuses(
        valid, [CL.INVALID_PLATFORM, CL.INVALID_PROPERTY], "a NULL platform", properties=[CL.CONTEXT_PLATFORM, 0, 0]
    )
    add_invalid_property_case(test, valid, "an unknown property", lambda cl: [rules.INVALID_ENUM, 1])
    add_invalid_property_case(test, valid, "a repeated platform", lambda cl: [CL.CONTEXT_PLATFORM, cl.platform])
    add_invalid_property_case(
        test, valid, "a repeated CL_CONTEXT_INTEROP_USER_SYNC", lambda cl: [SYNC, CL.FALSE] * 2, version="1.2"
    )
    add_invalid_property_case(test, valid, "a value that is no cl_bool", lambda cl: [SYNC, 7], version="1.2")


add_common_rules(from_devices, create_context)
add_common_rules(from_type, create_from_type)
from_devices.refuses(create_context, CL.INVALID_VALUE, "NULL devices", devices=None)
from_devices.refuses(create_context, CL.INVALID_VALUE, "no devices", num_devices=0)
from_devices.refuses(create_context, CL.INVALID_DEVICE, "a NULL device", devices=[None])
from_devices.refuses(
    create_context, CL.INVALID_DEVICE, "a NULL second device", num_devices=2, devices=lambda cl, args: [cl.device, None]
)


def filter_available(cl, devices):
    return [device for device in devices if cl.get(device, "CL_DEVICE_AVAILABLE")]


def find_unavailable_device(cl, args):
    devices = set(list_all_devices(cl)) - set(filter_available(cl, list_all_devices(cl)))
    return [devices.pop()] if devices else cl.skip("every device of the platform is available")


from_devices.refuses(create_context, CL.DEVICE_NOT_AVAILABLE, "an unavailable device", devices=find_unavailable_device)


def check_context_devices(cl, context, devices):
    check_same_items(cl, cl.get(context, "CL_CONTEXT_DEVICES"), devices, "CL_CONTEXT_DEVICES")
    if cl.info.version >= (1, 1):
        cl.check_equal(cl.get(context, "CL_CONTEXT_NUM_DEVICES"), len(devices), "CL_CONTEXT_NUM_DEVICES")


@from_devices.case("accepts a valid call")
def check_valid_call(cl):
    context = cl.clCreateContext(**create_context.make_arguments(cl))
    check_context_devices(cl, context, [cl.device])
    check_context_usable(cl, context, [cl.device])


@from_devices.case("ignores a duplicate device", version="1.1")
def check_duplicate_device(cl):
    context = cl.clCreateContext(make_context_properties(cl), 2, [cl.device, cl.device])
    check_context_devices(cl, context, [cl.device])
    check_context_usable(cl, context, [cl.device])


@from_devices.case("holds all devices of the platform with no callback or errcode_ret")
def check_all_devices(cl):
    devices = filter_available(cl, list_all_devices(cl))
    context = cl.clCreateContext(make_context_properties(cl), len(devices), devices, errcode_ret=None)
    check_context_devices(cl, context, devices)
    check_context_usable(cl, context, [cl.device])


from_type.refuses(create_from_type, CL.INVALID_DEVICE_TYPE, "an unknown type", device_type=UNKNOWN_TYPE)
# An empty bitfield can also be interpreted as a valid type that matches no device.
from_type.refuses(create_from_type, [CL.INVALID_DEVICE_TYPE, CL.DEVICE_NOT_FOUND], "no type", device_type=0)
from_type.refuses(
    create_from_type, CL.DEVICE_NOT_FOUND, "an absent type", device_type=lambda cl, args: find_absent_type(cl)
)


def find_unavailable_type(cl, args):
    for bit in (DEVICE_TYPES["CPU"], DEVICE_TYPES["GPU"], DEVICE_TYPES["ACCELERATOR"]):
        if (devices := list_devices(cl, bit)) and not filter_available(cl, devices):
            return bit
    return cl.skip("no type has only unavailable devices")


from_type.refuses(
    create_from_type, CL.DEVICE_NOT_AVAILABLE, "only unavailable devices", device_type=find_unavailable_type
)

for name, condition, changes in (
    ("the device's type", "", {}),
    ("DEFAULT", " with no callback", {"pfn_notify": None, "user_data": None}),
    ("ALL", " with no errcode_ret", {"errcode_ret": None}),
):

    @from_type.case(f"holds devices of {name}{condition}")
    def check_devices_of_type(cl, name=name, changes=changes):
        device_type = getattr(CL, f"DEVICE_TYPE_{name}") if name.isupper() else DEVICE_TYPES[cl.info.kind]
        if not (matching := filter_available(cl, list_devices(cl, device_type))):
            cl.skip(f"the platform has no available device of {name}")
        context = cl.clCreateContextFromType(
            **create_from_type.make_arguments(cl, changes | {"device_type": device_type})
        )
        # The context may contain only some of the matching devices.
        devices = cl.get(context, "CL_CONTEXT_DEVICES")
        cl.check(devices, "the context has no devices")
        check_context_devices(cl, context, set(devices) & set(matching))
        cl.check_equal(cl.get(context, "CL_CONTEXT_PROPERTIES"), make_context_properties(cl), "CL_CONTEXT_PROPERTIES")
        check_context_usable(cl, context, [device for device in devices if device == cl.device])
