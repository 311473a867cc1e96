import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile

from pipeline.manifest import open_manifest


@pytest.fixture
def save(tmp_path):
    def save(name="m.parquet", **columns):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), path)
        return path

    return save


@pytest.fixture
def read():
    def read(source, size=2, **options):
        manifest = open_manifest(source, **options)
        return pa.Table.from_batches(manifest.batches(size), manifest.schema).to_pydict()

    return read


@pytest.fixture
def clip(tmp_path):
    def clip(name, seconds=2.0, level=0.1):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, np.random.default_rng(0).normal(0, level, int(16_000 * seconds)), 16_000)
        return path

    return clip
