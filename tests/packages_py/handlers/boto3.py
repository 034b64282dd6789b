# /// script
# dependencies = ["boto3==1.45.14"]
# ///

import io
from typing import Any

import boto3
from botocore.exceptions import ClientError

from wasmill import Job, handler


@handler
def store_objects(job: Job[Any]) -> dict[str, object]:
    client = boto3.client(
        "s3",
        endpoint_url=job.args["origin"],
        region_name="eu-west-1",
        aws_access_key_id="id",
        aws_secret_access_key="secret",
    )
    client.put_object(Bucket="bucket", Key="a.txt", Body="Grüße".encode())
    client.upload_fileobj(io.BytesIO(b"a" * 200_000), "bucket", "large.txt")
    download = io.BytesIO()
    client.download_fileobj("bucket", "large.txt", download)
    result: dict[str, object] = {
        "text": client.get_object(Bucket="bucket", Key="a.txt")["Body"].read().decode(),
        "download_size": len(download.getvalue()),
    }
    try:
        client.get_object(Bucket="bucket", Key="absent")
    except ClientError as error:
        result["error"] = error.response["Error"]["Code"]
    return result
