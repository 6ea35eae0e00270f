"""S3, Azure and HDFS servers, and a folder in each for a test."""

import base64
import datetime as dt
import hashlib
import hmac
import http.client
import json
import os
import re
import subprocess
import uuid
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import parse_qsl, quote, urlencode

import pyspark
import pytest
from engines import Refused
from servers import HOST, free_port, serve

BUCKET = "lake"
S3_KEYS = {"AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "s3-secret-key"}
AZURE_ACCOUNT, AZURE_KEY = "account", base64.b64encode(b"azure-secret-key").decode()
HADOOP_JARS = ["hadoop-client-*", "slf4j-api-*", "jcl-over-slf4j-*", "log4j-[1ac]*"]


@dataclass
class Store:
    """An empty folder at `url`, and the whole environment with which limno reaches it."""

    url: str
    env: dict
    port: int

    @property
    def key(self):
        return self.url.split("/", 3)[3]

    def using(self, **variables):
        """The same with other variables. None unsets one."""
        return replace(self, env={k: str(v) for k, v in (self.env | variables).items() if v is not None})

    def run(self, script, *flags):
        command = [os.environ["LIMNO"], "--format", "jsonl", *flags, "-c", script]
        done = subprocess.run(
            command, env=self.env, cwd=self.env["HOME"], capture_output=True, text=True, timeout=120
        )
        assert done.returncode in (0, 1) and "internal error" not in done.stderr, done.stderr
        if done.returncode:
            raise Refused(done.stderr)
        return done

    def rows(self, script, *flags):
        return [list(json.loads(line).values()) for line in self.run(script, *flags).stdout.splitlines()]

    def refusal(self, script):
        with pytest.raises(Refused) as refused:
            self.run(script)
        return str(refused.value)


def request(port, method, target, body=b"", headers=None):
    connection = http.client.HTTPConnection(HOST, port, timeout=60)
    try:
        connection.request(method, target, body, headers or {})
        answer = connection.getresponse()
        return answer.status, dict(answer.getheaders()), answer.read()
    finally:
        connection.close()


def sign(key, text):
    return hmac.digest(key, text.encode(), "sha256")


def s3_request(port, method, target, body=b"", headers=None):
    """Signs with AWS Signature Version 4."""
    now = dt.datetime.now(dt.UTC).strftime("%Y%m%dT%H%M%SZ")
    signed = {"host": f"{HOST}:{port}", "x-amz-content-sha256": "UNSIGNED-PAYLOAD", "x-amz-date": now}
    path, _, query = target.partition("?")
    query = urlencode(sorted(parse_qsl(query, keep_blank_values=True)), quote_via=quote)
    lines = [method, path, query, *(f"{k}:{v}" for k, v in signed.items()), "", ";".join(signed)]
    digest = hashlib.sha256("\n".join([*lines, "UNSIGNED-PAYLOAD"]).encode()).hexdigest()
    scope, key = f"{now[:8]}/us-east-1/s3/aws4_request", f"AWS4{S3_KEYS['AWS_SECRET_ACCESS_KEY']}".encode()
    for step in [*scope.split("/"), f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{digest}"]:
        key = sign(key, step)
    credential = f"Credential={S3_KEYS['AWS_ACCESS_KEY_ID']}/{scope}, SignedHeaders={';'.join(signed)}"
    signed["authorization"] = f"AWS4-HMAC-SHA256 {credential}, Signature={key.hex()}"
    return request(port, method, target, body, (headers or {}) | signed)


def s3_put(store, name, body=b""):
    assert s3_request(store.port, "PUT", quote(f"/{BUCKET}/{store.key}/{name}"), body)[0] == 200


def s3_keys(store):
    """The keys below the folder, exactly as the server has them."""
    listing = s3_request(store.port, "GET", f"/{BUCKET}?list-type=2&prefix={store.key}/")[2]
    return re.findall(f"<Key>{store.key}/(.*?)</Key>", listing.decode())


def azure_sas():
    """A signature that allows everything in the account."""
    terms = {"sp": "rwdlac", "ss": "b", "srt": "sco", "se": "2100-01-01T00:00:00Z", "sv": "2019-12-12"}
    text = "{account}\n{sp}\n{ss}\n{srt}\n\n{se}\n\n\n{sv}\n".format(account=AZURE_ACCOUNT, **terms)
    return urlencode(terms | {"sig": base64.b64encode(sign(base64.b64decode(AZURE_KEY), text))})


def installed(path):
    return Path(os.environ["STORAGE_SERVERS"], path)


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("s3"), free_port()
    command = [installed("minio/bin/minio"), "server", "--address", f"{HOST}:{port}"]
    command += ["--certs-dir", folder / "certs", folder / "data"]
    env = {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off"}
    env |= dict(zip(["MINIO_ROOT_USER", "MINIO_ROOT_PASSWORD"], S3_KEYS.values(), strict=True))
    with serve(command, port, folder / "log", env, lambda: s3_request(port, "PUT", f"/{BUCKET}")[0] == 200):
        yield port


@pytest.fixture(scope="session")
def azure_server(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("azure"), free_port()
    command = ["node", installed("azurite/node_modules/azurite/dist/src/blob/main.js"), "--blobHost", HOST]
    command += ["--blobPort", port, "--inMemoryPersistence", "--disableTelemetry", "--silent"]
    with serve(command, port, folder / "log", {"AZURITE_ACCOUNTS": f"{AZURE_ACCOUNT}:{AZURE_KEY}"}):
        assert request(port, "PUT", f"/{AZURE_ACCOUNT}/{BUCKET}?restype=container&{azure_sas()}")[0] == 201
        yield port


@pytest.fixture(scope="session")
def hdfs_server(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("hdfs"), free_port()
    jars = [jar for name in HADOOP_JARS for jar in Path(pyspark.__file__).with_name("jars").glob(name)]
    command = ["java", "-XX:TieredStopAtLevel=1", "-cp", ":".join(map(str, [installed("hdfs/*"), *jars]))]
    command += [Path(__file__).with_name("MiniHdfs.java"), port, folder / "data"]
    with serve(command, port, folder / "log", is_ready=lambda: "is ready" in (folder / "log").read_text()):
        yield port


def new_store(top, port, home, variables):
    """Nothing is inherited, so that no test can reach a real account or a metadata service."""
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "AWS_EC2_METADATA_DISABLED": "true"}
    env |= dict.fromkeys(["AWS_METADATA_ENDPOINT", "IDENTITY_ENDPOINT"], f"http://{HOST}:{port}")
    return Store(f"{top}/{uuid.uuid4().hex}", env | variables, port)


@pytest.fixture
def s3(s3_server, tmp_path):
    variables = S3_KEYS | {"AWS_ENDPOINT_URL": f"http://{HOST}:{s3_server}"}
    return new_store(f"s3a://{BUCKET}", s3_server, tmp_path, variables)


@pytest.fixture
def azure(azure_server, tmp_path):
    variables = {"AZURE_STORAGE_ACCOUNT": AZURE_ACCOUNT, "AZURE_STORAGE_KEY": AZURE_KEY}
    variables["AZURE_STORAGE_ENDPOINT"] = f"http://{HOST}:{azure_server}/{AZURE_ACCOUNT}"
    top = f"abfss://{BUCKET}@{AZURE_ACCOUNT}.dfs.core.windows.net"
    return new_store(top, azure_server, tmp_path, variables)


@pytest.fixture
def hdfs(hdfs_server, tmp_path):
    """The `spark` fixture can use this one too."""
    return new_store(f"hdfs://{HOST}:{hdfs_server}", hdfs_server, tmp_path, {})


@pytest.fixture(params=["s3", "azure", "hdfs"])
def remote(request):
    """Each of the three in turn."""
    return request.getfixturevalue(request.param)
