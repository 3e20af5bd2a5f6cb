"""The preprocessor's directives, and its options -D and -I."""

import tempfile
from pathlib import Path

import numpy as np

from piglit_cl import python_test

from ._probes import Probe, make_macro_probe, run_probes

DIRECTIVES = [
    Probe("pasting", {"JOIN(i, n)[JOIN(0x, 4)]": 5}, "#define JOIN(a, b) a##b"),
    Probe("stringizing", {"sizeof(TEXT(a   +  b))": 6, 'TEXT("q")[in[2]]': ord('"')}, "#define TEXT(x) #x"),
    Probe("rescanning", {"TWICE(NEXT, in[4])": 7}, "#define NEXT(x) ((x) + 1)\n#define TWICE(f, x) f(f(x))"),
    Probe("a macro that names itself", {"self": 14}, body="int self = in[6];\n#define self (self + 1)"),
    Probe("an empty argument", {"SIGNED(, in[3])": 3, "SIGNED(-, in[3])": -3}, "#define SIGNED(sign, x) sign x"),
    Probe("undef", {"#if defined GONE": 0}, "#define GONE\n#undef GONE"),
    Probe("elif", {"BRANCH": 2}, "#if 0\n#error skipped\n#elif 3 > 2\n#define BRANCH 2\n#else\n#error skipped\n#endif"),
    Probe("arithmetic in #if", {"#if -1 < 0u": 0, "#if 7 / 2 * 2 == 6": 1, "#if UNKNOWN": 0, "#if 1 || 1 / 0": 1}),
    Probe("64 bits in #if", {"#if 0x7fffffff + 1 > 0 && 1 << 40 > 1 << 39": 1}, requirements={"features": "int64"}),
    Probe("spliced lines", {"SPLICED": 12}, "#define SPLI\\\nCED 1\\\n2"),
    Probe("comments", {"COMMENTED": 9}, "#define COMMENTED 4 /* over\ntwo lines */ + 5 // + 6"),
    Probe("CRLF", {"RETURNED": 7}, "#define RETURNED 3 \\\r\n + 4\r"),
    Probe("digraphs", {"pair<:1:>": 8}, body="int pair<:2:> = <% in[4], in[5] %>;"),
    Probe("an unknown pragma is ignored", {"in[5]": 8}, "#pragma piglit_cl has no such pragma"),
    Probe("__LINE__", {"LOWER - UPPER": 2}, "enum { UPPER = __LINE__,\n\nLOWER = __LINE__ };"),
    Probe(
        "#line and __FILE__",
        {"RENUMBERED": 700, "file_name[in[2]]": ord("c"), "sizeof(file_name)": 7},
        '#line 700 "abc.cl"\nenum { RENUMBERED = __LINE__ }; constant char file_name[] = __FILE__;',
    ),
]

# The specification gives quotes a meaning only after -I, so no definition here holds a quote or a space.
DEFINITIONS = [
    make_macro_probe("BARE", 1, options="-D BARE"),
    make_macro_probe("ZERO", 0, options="-D ZERO=0"),
    Probe("an empty definition", {"#if defined(EMPTY)": 1, "7 EMPTY": 7}, options="-D EMPTY="),
    Probe("a definition with =", {"in[2] SAME": 1, "in[3] SAME": 0}, options="-D SAME===2"),
    Probe("punctuation", {"MIXED": 9}, options="-D MIXED=(in[0]<in[1]&&in[2]>0?in[5]|1:~0)"),
    Probe("a float", {"SCALE * in[5]": -3}, options="-D SCALE=-0x1.8p-2f"),
    Probe("a type", {"sizeof(VECTOR)": 16}, options="-D VECTOR=short8"),
    Probe("a definition that looks like an option", {"MINUS": -13}, body="int w = in[6];", options="-D MINUS=-w"),
    Probe("a macro that is defined later", {"EARLY": 11}, options="-D EARLY=LATE*3 -D LATE=5+2"),
    Probe("names that differ in case", {"Cased": 1, "CASED": 2}, options="-D Cased=1 -D CASED=2"),
    Probe("several spaces between options", {"FAR + APART": 7}, options="  -D FAR=3    -D APART=4  "),
    Probe("the source can undefine it", {"AGAIN": 6}, "#undef AGAIN\n#define AGAIN 6", options="-D AGAIN=5"),
    Probe(
        "a hundred macros",
        {"+".join(f"MANY_{n}" for n in range(100)): sum(range(100))},
        options=" ".join(f"-D MANY_{n}={n}" for n in range(100)),
    ),
]

HEADERS = {
    "first/quotes.h": "#define QUOTES 11",
    "first/angles.h": "#define ANGLES 12",
    "first/sub/deep.h": "#define DEEP 13",
    "first/nested.h": '#include "leaf.h"\n#define NESTED (LEAF + 1)',
    "second/leaf.h": "#define LEAF 13",
    "second/computed.h": "#define COMPUTED 15",
    "second/code.h": "int from_header(int x) { return x * FACTOR; }",
    "second/twice.h": "+ 4",
    "enclosed/enclosed.h": "#define ENCLOSED 16",
    "with a space/spaced.h": "#define SPACED 17",
}


@python_test("Preprocessor directives")
def check_directives(cl):
    """The directives of C99 (OpenCL C 6.12)."""
    run_probes(cl, DIRECTIVES)


@python_test("Option -D")
def check_definitions(cl):
    """API specification 5.8.6.1."""
    run_probes(cl, DEFINITIONS)


@python_test("Option -I")
def check_include_directories(cl):
    """API specification 5.8.6.1. Quoted paths require OpenCL 3.0, as the early versions do not specify them."""
    with tempfile.TemporaryDirectory() as root:
        for name, text in HEADERS.items():
            Path(root, name).parent.mkdir(parents=True, exist_ok=True)
            Path(root, name).write_text(text + "\n")

        def make_include_probe(name, values, declarations, *directories, extra_options=""):
            return Probe(
                name,
                values,
                declarations,
                options=" ".join(f"-I {Path(root, directory)}" for directory in directories) + extra_options,
            )

        def make_quoted_path_probe(name, directory, header, value):
            values, options = {header.upper(): value}, f'-I "{Path(root, directory)}"'
            return Probe(name, values, f'#include "{header}.h"', options=options, requirements={"version": "3.0"})

        def check_changed_header():
            # The source and options do not change, so a cache keyed only on them returns a stale binary.
            for value in (18, 19):
                Path(root, "first/changing.h").write_text(f"#define CHANGING {value}\n")
                out = cl.output(np.int32, 1)
                source = '#include "changing.h"\nkernel void fetch(global int *out) { *out = CHANGING; }'
                cl.launch(cl.build(source, f"-I {Path(root, 'first')}"), "fetch", out, global_size=[1])
                cl.check_equal(out.read(), [value], "the header's value")

        twice = 'enum { TWICE = 0\n#include "twice.h"\n#include "twice.h"\n};'
        probes = [
            make_include_probe("a header in quotes", {"QUOTES": 11}, '#include "quotes.h"', "first"),
            make_include_probe("a header in angle brackets", {"ANGLES": 12}, "#include <angles.h>", "first"),
            make_include_probe("a subfolder", {"DEEP": 13}, '#include "sub/deep.h"', "first"),
            make_include_probe(
                "a header that includes from another folder", {"NESTED": 14}, "#include <nested.h>", "first", "second"
            ),
            make_include_probe(
                "a name from a macro", {"COMPUTED": 15}, "#define NAME <computed.h>\n#include NAME", "second"
            ),
            make_include_probe(
                "a header sees -D",
                {"from_header(in[4])": 35},
                '#include "code.h"',
                "second",
                extra_options=" -D FACTOR=7",
            ),
            make_include_probe("a header included twice", {"TWICE": 8}, twice, "second"),
        ]
        run_probes(cl, probes)
        quoted_path_probes = [
            make_quoted_path_probe("a folder in quotes", "enclosed", "enclosed", 16),
            make_quoted_path_probe("a folder with spaces", "with a space", "spaced", 17),
        ]
        run_probes(cl, quoted_path_probes)
        cl.subtest("a header that changes between builds", check_changed_header)
