import pytest

# So that a failure inside a helper shows its values too.
pytest.register_assert_rewrite("abi.replay", "abi.toolchain")
