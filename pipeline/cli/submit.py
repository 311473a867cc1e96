"""`pipeline submit` and `pipeline job`."""

from __future__ import annotations

from functools import partial

import click

from pipeline.cli import EXIT_INTERRUPTED, EXIT_REFUSED
from pipeline.jobs.submission import JobServer

_address = click.option(
    "--address",
    required=True,
    metavar="URL",
    envvar="RAY_API_SERVER_ADDRESS",
    help="Ray's job server, such as http://HEAD:8265.",
)


@click.command()
@click.argument("job_file", metavar="JOB.toml")
@_address
@click.option("--no-wait", is_flag=True, help="Print the job's id, and leave.")
@click.pass_context
def submit(context: click.Context, job_file: str, address: str, no_wait: bool) -> None:
    """Run a job file on a Ray cluster, show its log, and exit as it does."""
    server = JobServer(address)
    id = server.submit(job_file)
    click.echo(id)
    if not no_wait:
        context.exit(_follow(server, id))


def _follow(server: JobServer, id: str) -> int:
    try:
        server.follow(id, partial(click.echo, nl=False, err=True))
    except KeyboardInterrupt:
        click.echo(f"The job goes on. `pipeline job stop {id}` stops it.", err=True)
        return EXIT_INTERRUPTED
    state, code = server.status(id)
    if state in ("pending", "running"):
        click.echo(
            f"The log broke off, but the job goes on. `pipeline job logs --follow {id}` shows it.", err=True
        )
    if state not in ("succeeded", "failed"):
        return EXIT_INTERRUPTED
    if code is None and state == "failed":
        click.echo(f"Error: {server.message(id)}", err=True)
        return EXIT_REFUSED
    return code or 0


@click.group()
def job() -> None:
    """Logs, status and stop for a submitted job."""


@job.command()
@click.argument("id")
@_address
@click.option("--follow", is_flag=True, help="Go on until the job ends, and exit as it does.")
@click.pass_context
def logs(context: click.Context, id: str, address: str, follow: bool) -> None:
    """Print the job's log."""
    server = JobServer(address)
    if follow:
        context.exit(_follow(server, id))
    click.echo(server.logs(id), nl=False)


@job.command()
@click.argument("id")
@_address
def status(id: str, address: str) -> None:
    """Print pending, running, succeeded, failed or stopped. `pipeline status DIR` counts the rows."""
    state, code = JobServer(address).status(id)
    click.echo(state + f" (exit code {code})" * (state == "failed" and code is not None))


@job.command()
@click.argument("id")
@_address
def stop(id: str, address: str) -> None:
    """Stop the job. Submitting it again resumes."""
    click.echo("Stopping." if JobServer(address).stop(id) else "It had ended already.")
