import pytest

pytest.register_assert_rewrite("tests.soak.checks", "tests.soak.doors", "tests.soak.errands", "tests.soak.household")
