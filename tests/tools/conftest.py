import pytest

from tests.tools.bench import Bench


@pytest.fixture
async def use(tmp_path):
    bench = Bench(tmp_path)
    yield bench
    await bench.processes.close()
