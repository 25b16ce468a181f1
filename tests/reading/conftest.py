import pytest

from spatialfocus.reading import sources
from tests.reading.samples import CITIES, write_database


@pytest.fixture
def save(tmp_path):
    def write(content, name="log.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def small_blocks(monkeypatch):
    """Cut even a small file into many blocks."""
    monkeypatch.setattr(sources, "HEAD_BYTES", 700)
    monkeypatch.setattr(sources, "BLOCK_BYTES", 257)


@pytest.fixture(scope="session")
def database(tmp_path_factory):
    networks = {
        f"{network}0/{48 if ':' in network else 24}": {
            "city": {"names": {"en": name}},
            "location": {"latitude": lat, "longitude": lon, "accuracy_radius": 20},
        }
        for name, *_, lat, lon, network in CITIES
    }
    country_only = {"location": {"latitude": 27.5, "longitude": 90.5, "accuracy_radius": 534}}
    networks["12.0.0.0/16"] = country_only
    networks["13.0.0.0/25"] = {"city": "Flat", "latitude": 1.5, "longitude": 2.5}
    networks["13.0.0.128/25"] = {"city": "Other half", "latitude": 3.5, "longitude": 4.5}
    return write_database(tmp_path_factory.mktemp("geoip") / "city.mmdb", networks)
