"""Manifest, clips and run folder in an object store."""

import shutil

import pytest

from pipeline.files import locate
from tests.pipeline.run.helpers import MANIFESTS, status


def test_a_run_rides_out_an_outage_and_resumes_by_listing(job, s3):
    rows, bucket = 120, locate(s3.url)
    job.write(rows, ref_audio=["martha.ogg"] * rows)
    for file in (job.manifest, MANIFESTS / "martha.ogg"):
        (bucket / file.name).write_bytes(file.read_bytes())
    job.manifest, job.out = f"{s3.url}/rows.parquet", f"{s3.url}/run"

    with job.start(step_seconds=0.3) as command:
        assert command.wait_for(lambda: len(job.begun()) > 24)
        s3.stop()
        assert command.wait_for(lambda: "does not answer" in command.output), command.output
        s3.start()
        assert command.wait() == 0, command.output
    results = job.audit()
    assert len(job.begun()) == rows == status(job.out)["ok"]

    s3.requests.clear()
    assert "Nothing to make" in job.run()
    assert s3.requests and not [path for _, path in s3.requests if path.endswith(".wav")]

    bucket.fs.delete_file((bucket / "run" / results[7]["audio_path"]).path)
    job.run()
    assert job.begun()[rows:] == [results[7]["text"]]
    job.audit()


@pytest.mark.parametrize("flags", [(), ("--pack", "--pack-takes", 16)], ids=["files", "packed"])
def test_a_run_outlives_a_real_server_that_is_killed_and_restarted(isolated, flags):
    if not (weed := shutil.which("weed")):
        pytest.skip("needs SeaweedFS's `weed` on the PATH; conda-forge has it as seaweedfs")
    isolated("tests.pipeline.run.real_s3", weed, *flags)
