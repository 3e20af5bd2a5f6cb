"""printf's text, strings, pointers, argument lists and return value (OpenCL C 6.15.14)."""

import re
from collections import Counter

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.testing.batching import run_batched

PRINTF = Requires(version="1.2")
#: The contents of the kernel argument `in`.
NUMBERS = np.array([3, -14, 159, 26, -5, 35, 89, 79], np.int32)
#: The statements and their expected output, by subtest name.
TEXTS = {
    "plain text": (r'printf("no conversion, 1 line\n");', "no conversion, 1 line\n"),
    "no line end": ('printf("open");', "open"),
    "empty format": ('printf("<"); printf(""); printf(">");', "<>"),
    "escapes": (r'printf("\t\"q\" \\n \x41\102 \'\n\n");', '\t"q" \\n AB \'\n\n'),
    "punctuation": (r'printf("a:b;c,d|{%d}$#\n", in[0]);', "a:b;c,d|{3}$#\n"),
    "percent": (r'printf("%%|%%d|%d%%|%%%%\n", in[3]);', "%|%d|26%|%%\n"),
    "letters after a conversion": (r'printf("%dv4 %dd %xl\n", in[0], in[1], (uint)in[3]);', "3v4 -14d 1al\n"),
    "long format": (rf'printf("{"0123456789" * 30}%d\n", in[2]);', "0123456789" * 30 + "159\n"),
    "wide field": (r'printf("%200d|\n", in[1]);', " " * 197 + "-14|\n"),
    "string": (r'printf("[%s]\n", "two words");', "[two words]\n"),
    "empty string": (r'printf("[%s][%2s]\n", "", "");', "[][  ]\n"),
    "string with percent": (r'printf("[%s]%d\n", "%d %% %s", in[0]);', "[%d %% %s]3\n"),
    "string with escapes": (r'printf("%s", "a\tb\\n\n");', "a\tb\\n\n"),
    "string with a null": (r'printf("[%s]\n", "seen\0hidden");', "[seen]\n"),
    "string width": (r'printf("[%7s][%-7s][%2s]\n", "abc", "de", "fghi");', "[    abc][de     ][fghi]\n"),
    "string precision": (r'printf("[%.2s][%.9s][%-5.3s]\n", "abc", "de", "fghi");', "[ab][de][fgh  ]\n"),
    "string precision zero": (r'printf("[%.0s][%.s][%3.0s]\n", "abc", "de", "f");', "[][][   ]\n"),
    "text before a vector": (r'printf("at <%v2hld>\n", vload2(0, in));', "at <3,-14>\n"),
    "mixed arguments": (
        r'printf("%hhd %.1f %s %v3hld %c %v2hhd %hd %.1v2hlf %d\n", (char)in[1], in[0] * 0.5f, "mid", vload3(1, in),'
        " in[6], convert_char2(vload2(0, in)), (short)in[2], convert_float2(vload2(2, in)), in[7]);",
        "-14 1.5 mid 26,-5,35 Y 3,-14 159 -5.0,35.0 79\n",
    ),
    "many arguments": (
        f'printf("{"%d " * 32}", {", ".join(f"in[{i % 8}] + {i}" for i in range(32))});',
        "".join(f"{NUMBERS[i % 8] + i} " for i in range(32)),
    ),
    "excess arguments": (r'int n = in[0]; printf("%d ", in[1], n++, 2.5f); printf("%d\n", n);', "-14 4\n"),
    "branch": ('if (in[1] > 0) printf("wrong"); else printf("right");', "right"),
    "in a function": ("show(in[4]); show(in[5]);", "(-5)(35)"),
}
POINTERS = {"global": "in", "constant": "table", "local": "shared", "private": "private_array"}
#: Statements that store printf's return value in `status`.
RETURNS = {
    "returns 0 for text": r'*status = printf("text\n");',
    "returns 0 for conversions": r'*status = printf("%d %s %v2hld\n", in[0], "text", vload2(0, in));',
}
STATEMENTS = {
    **{name: statement for name, (statement, _) in TEXTS.items()},
    **{
        f"{space} pointer": rf'{space} const int *p = {name}; printf("[%p][%p][%d]\n", ({space} const void *)p, '
        f"({space} const void *)(p + 1), in[2]);"
        for space, name in POINTERS.items()
    },
    **RETURNS,
}
SOURCE = """
constant int table[2] = {1, 2};

void show(int value)
{
    printf("(%d)", value);
}

kernel void print(int case_index, global const int *in, global int *status)
{
    local int shared[2];
    int private_array[2];
    switch (case_index) {
CASES    }
}"""
LOOP_SOURCE = """
kernel void print(global const int *in)
{
    for (int k = 0; k < in[0]; k++)
        printf("%d:%d ", k, in[k]);
}"""
MANY_WORK_ITEMS_SOURCE = """
kernel void print(global const int *in, global int *status)
{
    size_t i = get_global_id(0);
    status[i] = in[i] % 3 ? printf("%d;", in[i]) : printf("<%x>", (uint)in[i]);
}"""


@python_test("Printf calls", requires=PRINTF)
def check_printf_calls(cl):
    def build_program(names):
        cases = "".join(f"    case {index}: {{ {STATEMENTS[name]} break; }}\n" for index, name in enumerate(names))
        return cl.build(SOURCE.replace("CASES", cases), language="1.2")

    def check_case(name, program, index):
        status = cl.output(np.int32, 1)
        arguments = np.int32(index), cl.buffer(NUMBERS), status
        printed = cl.printed_by(lambda: cl.launch(program, "print", *arguments, global_size=[1]))
        returned = status.read()
        if name in TEXTS:
            expected = TEXTS[name][1]
            cl.check(printed == expected, f"{STATEMENTS[name]} expected {expected!r}, got {printed!r}")
        elif name in RETURNS:
            cl.check_equal(returned, [0], "the return value")
        else:
            # The format of %p is implementation-defined, but it is printable and represents the pointer's value.
            match = re.fullmatch(r"\[([ -~]+)\]\[([ -~]+)\]\[159\]\n", printed)
            cl.check(match, f"expected '[POINTER][POINTER][159]\\n', got {printed!r}")
            cl.check(match[1] != match[2], "expected different texts for two different pointers, got one text twice")

    run_batched(cl, STATEMENTS, build_program, check_case)


@python_test("Printf in a loop", requires=PRINTF)
def check_printf_in_loop(cl):
    program = cl.build(LOOP_SOURCE, language="1.2")
    printed = cl.printed_by(lambda: cl.launch(program, "print", cl.buffer(NUMBERS), global_size=[1]))
    expected = "".join(f"{k}:{NUMBERS[k]} " for k in range(NUMBERS[0]))
    cl.check(printed == expected, f"expected {expected!r}, got {printed!r}")


@python_test("Printf from many work-items", requires=PRINTF)
def check_printf_from_many_work_items(cl):
    """The output may interleave arbitrarily (6.15.14.1), so only the count of each character is known."""
    numbers = cl.rng.integers(0, 100_000, 16 if cl.info.embedded else 192, np.int32)
    program, status = cl.build(MANY_WORK_ITEMS_SOURCE, language="1.2"), cl.output(np.int32, len(numbers))
    printed = cl.printed_by(lambda: cl.launch(program, "print", cl.buffer(numbers), status, global_size=[len(numbers)]))
    expected, actual = Counter("".join(f"{n};" if n % 3 else f"<{n:x}>" for n in numbers)), Counter(printed)
    difference = f"characters missing: {dict(expected - actual)}; in excess: {dict(actual - expected)}"
    cl.subtest("output", cl.check, actual == expected, difference)
    cl.subtest("return value", cl.check_equal, status.read(), 0, "the return value")
