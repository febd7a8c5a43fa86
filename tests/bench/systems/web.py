"""JSON over HTTP, which is how the peers are driven."""
import json
import urllib.request
from http.client import HTTPResponse
from typing import Any, cast


def request(url: str, body: object = None) -> HTTPResponse:
    """A POST if there is a body, else a GET."""
    data = None if body is None else json.dumps(body).encode()
    headers = {"Content-Type": "application/json"}
    return cast(HTTPResponse, urllib.request.urlopen(urllib.request.Request(url, data, headers)))


def call(url: str, body: object = None) -> Any:
    with request(url, body) as response:
        return json.load(response)
