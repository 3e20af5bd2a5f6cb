"""Programs at the translation limits of C99 5.2.4.1, which OpenCL C does not lower (OpenCL C 6)."""

from functools import reduce

import numpy as np

from piglit_cl import python_test
from piglit_cl.testing.batching import run_batched, split_into_cases
from piglit_cl.testing.c_integers import INTEGER_MACROS, mix_words, to_unsigned

#: They select the first and the last case label, the innermost `if`, and others.
INPUTS = [0, 1, 30, 61, 511, 1022, 1023, 0x9E3779B1]


def repeat_text(count, template, separator="\n"):
    """Join `template` for each index, which replaces `$`."""
    return separator.join(template.replace("$", str(k)) for k in range(count))


def define_function(body, declarations=""):
    return f"{declarations}\nuint NAME(uint x)\n{{\n{body}\n}}\n"


def hash_indices(count):
    return lambda x: mix_words(x, *range(count))


TEXT = "".join(chr(97 + k * k % 26) for k in range(4095))
LONG_LINE = ("x = MIX(x, 5);" * 292).ljust(4095)
#: By name: a source that defines `uint NAME(uint x)`, and the model of that function.
CASES = {
    "127 nested blocks": (
        define_function(repeat_text(126, "{ uint y = x; x = MIX(y, $);") + "}" * 126 + "return x;"),
        hash_indices(126),
    ),
    # An `if` statement and its substatement are each a block.
    "63 nested if statements": (
        define_function("uint y = 1;" + repeat_text(63, "if (x != $) { y = MIX(y, x);") + "}" * 63 + "return y;"),
        lambda x: mix_words(1, *[x] * min(x, 63)),
    ),
    "63 nested conditional inclusions": (
        define_function(
            "\n"
            + repeat_text(63, "#if $ >= 0\nx = MIX(x, $);")
            + "\n"
            + repeat_text(63, "#else\nx = 0;\n#endif")
            + "\nreturn x;"
        ),
        hash_indices(63),
    ),
    "63 nested parentheses": (
        define_function("return " + "(" * 63 + "x" + repeat_text(63, " * 3u ^ $u)") + ";"),
        lambda x: reduce(lambda value, k: value * 3 ^ k, range(63), x),
    ),
    "12 declarators": (
        define_function(
            f"uint a[2]{'[1]' * 10}[2] = {{{'{' * 11}x, 5{'}' * 11}, {'{' * 11}7, ~x{'}' * 11}}};"
            f" return a[x & 1]{'[0]' * 10}[x >> 1 & 1];"
        ),
        lambda x: [x, 7, 5, ~x][x & 3],
    ),
    "63 nested struct definitions": (
        define_function(
            "struct { uint head;\n" * 63 + "} s;\n" * 63 + f"s.head = 1; s{'.s' * 62}.head = x;"
            f" return s.head + s{'.s' * 62}.head + sizeof s;"
        ),
        lambda x: 1 + x + 4 * 63,
    ),
    "63 significant characters": (
        define_function("uint @a = x, @b = 3; return MIX(@a, @b) + @c + @d;", "#define @c 10\n#define @d 200").replace(
            "@", "v" * 62
        ),
        lambda x: mix_words(x, 3) + 210,
    ),
    # The parameter is one of them.
    "511 identifiers in a block": (
        define_function(
            repeat_text(510, "uint v$ = x ^ $;") + "\n" + repeat_text(510, "x = MIX(x, v$);") + "return x;"
        ),
        lambda x: mix_words(x, *(x ^ k for k in range(510))),
    ),
    # The limit of 4095 includes the macros that the implementation defines.
    "2048 macros": (
        define_function(
            "return x + " + repeat_text(2048, "NAME_$", "\n+ ") + ";", repeat_text(2048, "#define NAME_$ $u")
        ),
        lambda x: x + sum(range(2048)),
    ),
    "127 function parameters": (
        define_function(
            f"return NAME_f({repeat_text(127, 'x ^ $', ', ')});",
            f"uint NAME_f({repeat_text(127, 'uint a$', ', ')})\n"
            f"{{ uint y = 0; {repeat_text(127, 'y = MIX(y, a$);')} return y; }}",
        ),
        lambda x: mix_words(0, *(x ^ k for k in range(127))),
    ),
    "127 macro parameters": (
        define_function(
            f"NAME_M({repeat_text(127, '$', ', ')}) return x;",
            f"#define NAME_M({repeat_text(127, 'a$', ', ')}) {repeat_text(127, 'x = MIX(x, a$);', ' ')}",
        ),
        hash_indices(127),
    ),
    "4095 characters in a line": (define_function(f"{LONG_LINE}\nreturn x;"), lambda x: mix_words(x, *[5] * 292)),
    "4095 characters in a string": (
        define_function(
            "return MIX(NAME_text[x % 4095], NAME_text[4094 - x % 4095]) + sizeof NAME_text;",
            "constant char NAME_text[] = " + "\n".join(f'"{TEXT[k : k + 63]}"' for k in range(0, 4095, 63)) + ";",
        ),
        lambda x: mix_words(ord(TEXT[x % 4095]), ord(TEXT[-1 - x % 4095])) + 4096,
    ),
    "1023 case labels": (
        define_function("switch (x) {\n" + repeat_text(1023, "case $: return $u * $u ^ 77;") + "\n}\nreturn 5;"),
        lambda x: x * x ^ 77 if x < 1023 else 5,
    ),
    "1023 struct members": (
        define_function(
            "return MIX(NAME_s.m0 + x, NAME_s.m511) * NAME_s.m1022 + sizeof NAME_s;",
            f"constant struct {{ {repeat_text(1023, 'ushort m$;')} }} NAME_s = {{ {repeat_text(1023, '$ + 3,')} }};",
        ),
        lambda x: mix_words(3 + x, 514) * 1025 + 2046,
    ),
    "1023 enumeration constants": (
        define_function("return x & 1 ? NAME_1022 : NAME_511;", f"enum {{ {repeat_text(1023, 'NAME_$,')} }};"),
        lambda x: 1022 if x & 1 else 511,
    ),
}


@python_test("Translation limits")
def check_translation_limits(cl):
    def launch_cases(names):
        functions = "".join(CASES[name][0].replace("NAME", f"case{k}") for k, name in enumerate(names))
        calls = repeat_text(len(names), f"out[$ * {len(INPUTS)} + get_global_id(0)] = case$(in[get_global_id(0)]);")
        source = f"{INTEGER_MACROS}{functions}kernel void run(global uint *out, global const uint *in)\n{{\n{calls}\n}}"
        out = cl.output(np.uint32, len(names) * len(INPUTS))
        cl.launch(cl.build(source), "run", out, cl.buffer(np.uint32(INPUTS)), global_size=[len(INPUTS)], local_size=[1])
        return out.read().reshape(len(names), -1)

    def check_case(name, results, index):
        cl.check_equal(results[index], [to_unsigned(CASES[name][1](x)) for x in INPUTS], "the result for each input")

    run_batched(cl, CASES, launch_cases, check_case, split=split_into_cases)
