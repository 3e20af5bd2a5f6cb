"""Misuse of vectors: components, literals, conversions and operators (OpenCL C 6.3 to 6.5)."""

from piglit_cl import python_test

from ._compile_errors import check_compile_errors, make_statement_case

COMPONENTS = [
    make_statement_case("w of a 3-vector", "6.3.7", "float3 t = (*v).xyz; *g = t.$;", "z", "w", since="1.1"),
    make_statement_case("an index past the end", "6.3.7", "*g = (*w).$;", "s3", "s4"),
    make_statement_case("letters mixed with indices", "6.3.7", "*v = v[1].$;", "s0123", "x12w"),
    make_statement_case("a component assigned twice", "6.3.7", "(*v).$ = v[1].xy;", "zx", "xx"),
    make_statement_case("a swizzle of another length", "6.3.7", "(*v).xy = v[1].$;", "zw", "xyzw"),
    make_statement_case(
        "a swizzle of seven", "6.3.7", "float8 t = (float8)($); *v = t.hi;", "(*v).xxxxxxxx", "(*v).xxxxxxx, 1.0f"
    ),
    make_statement_case("the address of a component", "6.3.7", "g = (global int *)&(*w)$;", "", ".x"),
    make_statement_case("the address of a half", "6.3.7", "g = (global int *)&(*w)$;", "", ".hi"),
    make_statement_case("a literal with too few elements", "6.3.6", "*w = (int4)(1, 2$);", ", 3, 4", ""),
    make_statement_case("a literal with too many elements", "6.3.6", "*w = (int4)(w[1].lo, 3, 4$);", "", ", 5"),
    make_statement_case("a literal of another element type", "6.3.6", "*v = (float4)(v[1].lo, $[1].hi);", "v", "w"),
]

CONVERSIONS = [
    make_statement_case("assign int4 to float4", "6.4.1", "*v = $[1];", "v", "w"),
    make_statement_case("assign int4 to uint4", "6.4.1", "$ t = *w; *g = t.y;", "int4", "uint4"),
    make_statement_case("cast int4 to uint4", "6.4.2", "*g = ($(*w)).y;", "as_uint4", "(uint4)"),
    make_statement_case("cast int4 to short8", "6.4.2", "*g = ($(*w)).y;", "as_short8", "(short8)"),
    make_statement_case("convert to another length", "6.4.3", "*g = $(*v).x;", "convert_int4", "convert_int8"),
    make_statement_case("saturate to float", "6.4.3.3", "*v = $(*w);", "convert_float4", "convert_float4_sat"),
    make_statement_case("reinterpret as another size", "6.4.4.2", "*g = $(*v).x;", "as_int4", "as_short4"),
    make_statement_case("reinterpret without promotion", "6.4.4.2", "*g = as_float(($)*c);", "int", "short"),
]

OPERATORS = [
    make_statement_case("add vectors of two lengths", "6.4.6", "*v += v[1]$;", "", ".lo"),
    make_statement_case("add vectors of two types", "6.4.6", "*v = *v + $[1];", "v", "w"),
    make_statement_case("compare vectors of two types", "6.5.4", "*w = *v < $[1];", "v", "w"),
    make_statement_case("a float with an int vector", "6.4.6", "*w = *w * ($)*g;", "int", "float"),
    make_statement_case("an int with a char vector", "6.4.6", "*g = (as_char4(*g) + ($)*c).x;", "char", "int"),
    make_statement_case("a uint with an int vector", "6.4.6", "*w = *w + ($)*g;", "int", "uint"),
    make_statement_case("the remainder of float vectors", "6.5.1", "*v = *v $ v[1];", "/", "%"),
    make_statement_case("bitwise and of float vectors", "6.5.6", "*v = *v $ v[1];", "*", "&"),
    make_statement_case("shift a float vector", "6.5.10", "*$ <<= 1;", "w", "v"),
    make_statement_case("shift a scalar by a vector", "6.5.10", "*w = $ << w[1];", "*w", "*g"),
    make_statement_case("a float vector as a condition", "6.5.9", "*v = *$ ? v[1] : v[2];", "w", "v"),
    make_statement_case("logical exclusive or", "6.5.7", "*w = *w $ w[1];", "||", "^^"),
]


@python_test("Vector components")
def check_components(cl):
    check_compile_errors(cl, COMPONENTS)


@python_test("Vector conversions and operators")
def check_conversions_and_operators(cl):
    check_compile_errors(cl, CONVERSIONS + OPERATORS)
