"""Joins results that come on other threads, without a thread that waits for them."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


def known(value: T) -> Future[T]:
    future: Future[T] = Future()
    future.set_result(value)
    return future


def then(work: Callable[..., T], *inputs: Future[Any]) -> Future[T]:
    """`work` of the inputs' results, on the thread that brings the last. Any error is passed on."""
    future: Future[T] = Future()

    def advance(_: object = None) -> None:
        if waiting := next((each for each in inputs if not each.done()), None):
            waiting.add_done_callback(advance)
            return
        try:
            result = work(*(each.result() for each in inputs))
        except Exception as error:
            future.set_exception(error)
        else:
            future.set_result(result)

    advance()
    return future


def pass_on(source: Future[T], target: Future[T]) -> None:
    def settle(_: object) -> None:
        if error := source.exception():
            target.set_exception(error)
        else:
            target.set_result(source.result())

    source.add_done_callback(settle)
