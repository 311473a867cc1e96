"""moto's S3 on loopback, with a log of its requests and a way to take it down."""

from __future__ import annotations

import logging
import secrets
import threading
import urllib.request
from collections.abc import Callable
from typing import Any

from moto.server import create_backend_app
from werkzeug import Request, Response
from werkzeug.serving import make_server


class S3Server:
    def __init__(self, setenv: Callable[[str, str], None]) -> None:
        self.requests: list[tuple[str, str]] = []
        self._port = 0
        self.fault: Callable[[str, str], Any] = lambda method, url: None
        """May give the HTTP status and the S3 code to answer a request with."""
        self._app = create_backend_app("s3")
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self.start()
        endpoint, bucket = f"http://127.0.0.1:{self._port}", f"bucket-{secrets.token_hex(4)}"
        settings = {"ENDPOINT_URL": endpoint, "REGION": "us-east-1", "EC2_METADATA_DISABLED": "true"}
        for name, value in (settings | {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test"}).items():
            setenv(f"AWS_{name}", value)
        for name in ("no_proxy", "NO_PROXY"):
            setenv(name, "127.0.0.1")
        urllib.request.urlopen(urllib.request.Request(f"{endpoint}/{bucket}", method="PUT")).close()
        self.url = f"s3://{bucket}"

    def _serve(self, request: dict[str, Any], respond: Any) -> Any:
        self.requests.append((request["REQUEST_METHOD"], request["PATH_INFO"]))
        if fault := self.fault(request["REQUEST_METHOD"], request["REQUEST_URI"]):
            Request(request).get_data()
            body = f"<Error><Code>{fault[1]}</Code><Message>No.</Message></Error>"
            return Response(body, fault[0], content_type="application/xml")(request, respond)
        return self._app(request, respond)

    def start(self) -> None:
        self._server = make_server("127.0.0.1", self._port, self._serve, threaded=True)
        self._port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def stop(self) -> None:
        """Connections are refused until `start`. The objects stay."""
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self) -> S3Server:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
