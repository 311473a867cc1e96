"""Sends a large file to S3 in one request. Arrow would make one for every 10 MiB, which is 20 takes."""

from __future__ import annotations

from typing import IO


class WholeUploader:
    """For up to 5 GiB. Its errors are worded as Arrow's, which `waiting` reads."""

    def __init__(self, endpoint: str | None, region: str) -> None:
        from botocore.config import Config
        from botocore.session import Session

        # Many stores other than AWS refuse the checksum that botocore would send after the body.
        config = Config(request_checksum_calculation="when_required", retries={"total_max_attempts": 1})
        url = endpoint if not endpoint or "://" in endpoint else f"https://{endpoint}"
        self._client = Session().create_client("s3", region_name=region, endpoint_url=url, config=config)

    def send(self, path: str, file: IO[bytes]) -> None:
        from botocore import exceptions

        bucket, _, key = path.partition("/")
        file.seek(0)
        try:
            self._client.put_object(Bucket=bucket, Key=key, Body=file)
        except exceptions.ClientError as error:
            status = error.response["ResponseMetadata"]["HTTPStatusCode"]
            # S3 answers a stalled upload with 400, which otherwise means that waiting is of no use.
            status = 408 if error.response["Error"].get("Code") == "RequestTimeout" else status
            raise OSError(f"AWS Error UNKNOWN (HTTP status {status}): {error}") from error
        except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
            raise OSError(f"AWS Error NETWORK_CONNECTION: {error}") from error
        except exceptions.BotoCoreError as error:
            raise OSError(str(error)) from error
