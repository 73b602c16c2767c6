"""The installed headers declare what Torch7's did."""

import pytest
from abi import reference
from abi.reference import LAYOUT
from abi.toolchain import evaluate, has_type, run_program


def assert_values(folder, expected):
    assert evaluate(folder, list(expected)) == expected


@pytest.mark.parametrize("name", LAYOUT["structs"])
def test_struct_has_torch7s_size_alignment_and_fields(name, tmp_path):
    struct = LAYOUT["structs"][name]
    expected = {f"sizeof({name})": struct["sizeof"], f"_Alignof({name})": struct["alignof"]}
    for field in struct["fields"]:
        member = f"(({name} *)0)->{field['name']}"
        expected[f"offsetof({name}, {field['name']})"] = field["offset"]
        expected[f"sizeof({member})"] = field["size"]
        expected[has_type(member, field["type"])] = 1
    assert_values(tmp_path, expected)


def test_constants_have_torch7s_values(tmp_path):
    assert_values(tmp_path, LAYOUT["constants"])


def test_callbacks_have_torch7s_types(tmp_path):
    expected = {}
    for name, signature in LAYOUT["callback_types"].items():
        parameters, returns = signature.split(" -> ")
        struct, _, field = name.partition(".")
        callback = f"(({struct} *)0)->{field}" if field else f"({name})0"
        expected[has_type(f"*{callback}", reference.function_type(returns, parameters))] = 1
    assert_values(tmp_path, expected)


@pytest.mark.parametrize("group", reference.GROUPS)
def test_every_symbol_is_declared_with_torch7s_signature(group, tmp_path):
    declared = reference.declarations(group)
    assert_values(tmp_path, {has_type(each.symbol, each.type): 1 for each in declared})


def test_the_signature_check_tells_near_types_apart(tmp_path):
    near = ["void(THFloatTensor*, int)", "void(const THFloatTensor*, long)", "int(THFloatTensor*)"]
    assert_values(tmp_path, {has_type("THFloatTensor_resize1d", each): 0 for each in near})


@pytest.mark.parametrize("name", LAYOUT["element_types"])
def test_generic_pass_names_torch7s_element_and_accumulator(name, tmp_path):
    types = LAYOUT["element_types"][name]
    element = has_type("*(real *)0", types["elem"])
    accumulator = has_type("*(accreal *)0", types["acc"])
    source = f"""
        #ifndef TH_GENERIC_FILE
        #include <TH/TH.h>
        #define TH_GENERIC_FILE "{tmp_path}/main.c"
        #include <TH/THGenerate{name}Type.h>
        #elif defined(TH_REAL_IS_{name.upper()})
        int main(void) {{ printf("%d %d %zu", {element}, {accumulator}, sizeof(real)); }}
        #endif
    """
    assert run_program(tmp_path, source) == f"1 1 {types['size']}"
