"""Errors whose message is meant for the user."""


class Refusal(Exception):
    """The command cannot work as asked. The message names the cause and the place; the exit code is 2."""

    exit_code = 2
