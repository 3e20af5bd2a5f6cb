"""Allocating, querying and freeing unified shared memory."""

from functools import partial

from piglit_cl.api.bundled_tests.api._queues import UNKNOWN_BIT, get_context_and_foreign_device

from piglit_cl.api import CL, ApiTest, call, rules

from ._usm import (
    ACCESS,
    CAPABILITY_NAMES,
    EXTENSION,
    KINDS,
    REQUIRES,
    allocate_usm,
    check_content,
    get_allocator_name,
    get_capabilities,
    get_largest_type_size,
    make_allocation_arguments,
    require_kind,
    upload_usm,
)

SIZE = 1000
FLAGS = CL.MEM_ALLOC_FLAGS_INTEL
PLACEMENTS = {"device": CL.MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL, "host": CL.MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL}

support = ApiTest("queries", requires=REQUIRES)
info = ApiTest("clGetMemAllocInfoINTEL", requires=REQUIRES)
freeing = ApiTest("clMemFreeINTEL and clMemBlockingFreeINTEL", requires=REQUIRES)

for name in (*CAPABILITY_NAMES.values(), "CROSS_DEVICE_SHARED"):

    @support.case(f"CL_DEVICE_{name}_MEM_CAPABILITIES_INTEL", spec=EXTENSION)
    def check_capabilities(cl, name=name):
        bits = get_capabilities(cl, name)
        cl.check_equal(bits & ~0xF, 0, "the undefined bits")
        cl.check(bits & ACCESS or name != "DEVICE", "device allocations lack CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL")


def make_arguments(kind, cl):
    require_kind(cl, kind)
    return make_allocation_arguments(cl, kind, SIZE)


def check_alignments(kind, cl):
    largest = get_largest_type_size(cl)
    for alignment in (0, *(1 << power for power in range(largest.bit_length()))):
        remainders = [
            allocate_usm(cl, kind, size, alignment=alignment) % (alignment or largest) for size in (1, 3, 24, 129)
        ]
        cl.check(not any(remainders), f"an address is not aligned for alignment={alignment}")


def check_distinct(kind, cl):
    contents = [cl.data(size) for size in (1, 7, SIZE, 4096, 1 << 20)]
    for pointer, content in [(upload_usm(cl, kind, content), content) for content in contents]:
        check_content(cl, kind, pointer, content)


def check_flags(kind, flags, cl):
    content = cl.data(SIZE)
    pointer = upload_usm(cl, kind, content, properties=[FLAGS, flags, 0])
    check_content(cl, kind, pointer, content)
    cl.check_equal(cl.get(cl.context, "CL_MEM_ALLOC_FLAGS_INTEL", pointer), flags, "CL_MEM_ALLOC_FLAGS_INTEL")


def check_foreign_device(valid, cl):
    args = valid.make_arguments(cl, dict(zip(("context", "device"), get_context_and_foreign_device(cl))))
    cl.expect(CL.INVALID_DEVICE, valid.name, **args)


def check_unsupported_kind(kind, cl):
    if get_capabilities(cl, CAPABILITY_NAMES[kind]) or (
        kind == "shared" and get_capabilities(cl, "CROSS_DEVICE_SHARED")
    ):
        cl.skip(f"the device has {kind} allocations")
    cl.expect(CL.INVALID_OPERATION, get_allocator_name(kind), **make_allocation_arguments(cl, kind, SIZE))


def create_allocation_test(kind):
    test, valid = (
        ApiTest(get_allocator_name(kind), requires=REQUIRES),
        call(get_allocator_name(kind))(partial(make_arguments, kind)),
    )
    rules.basics(test, valid, nullable=["device"] * (kind == "shared"))
    test.add("aligns each allocation", partial(check_alignments, kind))
    test.add("gives allocations that keep their data", partial(check_distinct, kind))
    test.add(
        "takes an empty property list",
        lambda cl: cl.expect(CL.SUCCESS, valid.name, **valid.make_arguments(cl), properties=[0]),
    )
    test.add("takes write-combined memory", partial(check_flags, kind, CL.MEM_ALLOC_WRITE_COMBINED_INTEL))
    test.refuses(valid, CL.INVALID_VALUE, "an alignment of 24", alignment=24)
    test.refuses(valid, CL.INVALID_VALUE, "an alignment above the largest type", alignment=256)
    test.refuses(valid, CL.INVALID_BUFFER_SIZE, "a size of 0", size=0)
    test.refuses(
        valid, CL.INVALID_BUFFER_SIZE, "a size above the limit", size=lambda cl, _: cl.limits.max_mem_alloc_size + 1
    )
    invalid_properties = {
        "an unknown name": [rules.INVALID_ENUM, 0, 0],
        "an unknown flag": [FLAGS, UNKNOWN_BIT, 0],
        "the flags twice": [FLAGS, 0, FLAGS, 0, 0],
        "both initial placements": [FLAGS, sum(PLACEMENTS.values()), 0],
    }
    for name, flag in PLACEMENTS.items():
        if kind == "shared":
            test.add(f"takes an initial placement on the {name}", partial(check_flags, kind, flag))
        else:
            invalid_properties[f"an initial placement on the {name}"] = [FLAGS, flag, 0]
    for name, properties in invalid_properties.items():
        test.refuses(valid, CL.INVALID_PROPERTY, name, properties=properties)
    if kind != "host":
        test.add("CL_INVALID_DEVICE for a device outside the context", partial(check_foreign_device, valid))
    if kind != "device":
        test.add("CL_INVALID_OPERATION without the capability", partial(check_unsupported_kind, kind))
    return test


host_allocation, device_allocation, shared_allocation = map(create_allocation_test, KINDS)


@call("clGetMemAllocInfoINTEL")
def get_info(cl):
    return {"context": cl.context, "ptr": allocate_usm(cl, "device", SIZE), "param_name": CL.MEM_ALLOC_SIZE_INTEL}


def check_queries(cl, pointer, kind, base=0, size=0, device=0):
    memory_type = getattr(CL, f"MEM_TYPE_{kind.upper()}_INTEL")
    for name, expected in (("TYPE", memory_type), ("BASE_PTR", base), ("SIZE", size), ("DEVICE", device), ("FLAGS", 0)):
        query = f"CL_MEM_ALLOC_{name}_INTEL"
        cl.check_equal(cl.get(cl.context, query, pointer), expected, query)


rules.info(info, get_info)
for kind in KINDS:
    for name, offset in (("the start", 0), ("the last byte", SIZE - 1)):

        @info.case(f"describes {name} of a {kind} allocation")
        def check_allocation(cl, kind=kind, offset=offset):
            _, pointer, _ = (allocate_usm(cl, kind, size) for size in (64, SIZE, 64))
            check_queries(cl, pointer + offset, kind, pointer, SIZE, 0 if kind == "host" else cl.device)


@info.case("describes a shared allocation without a device")
def check_allocation_without_device(cl):
    pointer = allocate_usm(cl, "shared", SIZE, device=None)
    check_queries(cl, pointer, "shared", pointer, SIZE)


info.add("describes system memory as unknown", lambda cl: check_queries(cl, cl.data(SIZE), "unknown"))
info.add("describes NULL as unknown", lambda cl: check_queries(cl, None, "unknown"))


def check_free(name, kind, cl):
    content = cl.data(SIZE)
    first, kept, last = (upload_usm(cl, kind, content) for _ in range(3))
    for pointer in (first, last):
        cl.expect(CL.SUCCESS, name, cl.context, pointer)
    upload_usm(cl, kind, cl.data(SIZE))
    check_content(cl, kind, kept, content)


for name in ("clMemFreeINTEL", "clMemBlockingFreeINTEL"):
    free = call(name)(lambda cl: {"context": cl.context, "ptr": allocate_usm(cl, "device", SIZE)})
    rules.basics(freeing, free)
    freeing.add("does nothing for NULL", lambda cl, name=name: cl.expect(CL.SUCCESS, name, cl.context, None), of=free)
    freeing.refuses(free, CL.INVALID_VALUE, "an address within an allocation", ptr=lambda cl, args: args["ptr"] + 128)
    freeing.refuses(free, CL.INVALID_VALUE, "system memory", ptr=lambda cl, args: cl.data(SIZE)[128:])
    for kind in KINDS:
        freeing.add(f"frees only the given {kind} allocation", partial(check_free, name, kind), of=free)


@freeing.case("clMemBlockingFreeINTEL waits for a command that uses the allocation")
def check_blocking_free(cl):
    content, actual, blocking_event = cl.data(SIZE), cl.make_poisoned_array(SIZE), cl.user_event()
    pointer = upload_usm(cl, "device", content)
    event = cl.enqueue("clEnqueueMemcpyINTEL", cl.queue, False, actual, pointer, SIZE, wait_for=[blocking_event])
    cl.flush(cl.queue)
    free = partial(cl.clMemBlockingFreeINTEL, cl.context, pointer)
    cl.run_while_blocked(
        blocking_event,
        free,
        [],
        lambda _: cl.check(False, "the call returned while the copy was blocked"),
        may_block=True,
    )
    cl.wait_for_events(event)
    cl.check_equal(actual, content, "the copy")
