import pytest


@pytest.fixture(params=["qint8", "quint8", "qint32"])
def name(request):
    return request.param


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.filterwarnings("ignore:.*(quantize|TypedStorage).*"))
