"""Runs a job file through Ray's job server, and asks after it."""

from __future__ import annotations

import asyncio
import contextlib
import os
import shlex
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from pipeline import cluster
from pipeline.errors import Refusal
from pipeline.files import locate
from pipeline.jobs.job_file import read_job

_PACKAGES = [Path(__file__).parents[2] / name for name in ("engine", "pipeline")]
_UNAUTHORISED = ("Unauthorized", "Forbidden", "Authentication")


class JobServer:
    def __init__(self, address: str) -> None:
        if not address.startswith(("http://", "https://")):
            raise Refusal(f"--address takes the job server's URL, such as http://HEAD:8265, not {address!r}.")
        self._address = address
        with self._asking():
            self._client = cluster.job_client(address)

    def submit(self, source: str) -> str:
        """Sends the job file and this release of Quire, and returns the job's id."""
        file, job = locate(source), read_job(source)
        if not job.settings.out:
            raise Refusal(
                f"{file} needs `out`: a run folder that every node sees, on a shared disk or s3://."
            )
        command = ["python", "-m", "pipeline", "run", f"./{file.name}", "--job-folder", file.parent.url]
        with tempfile.TemporaryDirectory(prefix="quire-job-") as folder, self._asking():
            Path(folder, file.name).write_bytes(file.read_bytes())
            environment = {
                "working_dir": folder,
                "py_modules": list(map(str, _PACKAGES)),
                "env_vars": job.env,
            }
            return str(self._client.submit_job(entrypoint=shlex.join(command), runtime_env=environment))

    def status(self, id: str) -> tuple[str, int | None]:
        """Ray's word for it, and the exit code once there is one."""
        with self._asking():
            info = self._client.get_job_info(id)
        return info.status.value.lower(), info.driver_exit_code

    def message(self, id: str) -> str:
        with self._asking():
            return str(self._client.get_job_info(id).message or "")

    def logs(self, id: str) -> str:
        with self._asking():
            return str(self._client.get_job_logs(id))

    def follow(self, id: str, show: Callable[[str], Any]) -> None:
        """Until the job ends, or the connection does."""

        async def tail() -> None:
            async for text in self._client.tail_job_logs(id):
                show(text)

        with self._asking():
            asyncio.run(tail())

    def stop(self, id: str) -> bool:
        """Whether it was still running."""
        with self._asking():
            return bool(self._client.stop_job(id))

    @contextlib.contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except Refusal:
            raise
        except Exception as error:  # Ray, requests and aiohttp each raise their own.
            told = f"{type(error).__name__}: {error}"
            if any(sign in told for sign in _UNAUTHORISED):
                lack = "refused the token" if os.environ.get("RAY_AUTH_TOKEN") else "wants a token"
                raise Refusal(
                    f"The job server at {self._address} {lack}. Set RAY_AUTH_TOKEN to the cluster's own: "
                    "`ray get-auth-token` on its head prints it. Headers for a proxy go in RAY_JOB_HEADERS."
                ) from error
            raise Refusal(f"The job server at {self._address}: {str(error).strip() or told}") from error
