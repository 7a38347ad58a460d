"""A real Neo4j on a free loopback port, with a password, and with TLS for the clients that ask for it.

`python -m tests.backends.server` keeps one running until it is interrupted.
"""

import hashlib
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import neo4j
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

POM = Path(__file__).with_name("pom.xml")
BUILD = POM.parents[2] / "build"
START_SECONDS = 240
#: The quick compiler alone, and one collector thread: a short run on few cores never repays the others.
JAVA_OPTIONS = (
    "-Xms2g -Xmx2g -Xmn600m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m"
)
SETTINGS = """
server.bolt.listen_address=127.0.0.1:{port}
server.bolt.advertised_address=127.0.0.1:{port}
server.bolt.tls_level=OPTIONAL
dbms.ssl.policy.bolt.enabled=true
dbms.ssl.policy.bolt.client_auth=NONE
server.http.enabled=false
server.memory.pagecache.size=256m
db.tx_log.preallocate=false
dbms.usage_report.enabled=false
"""


def classpath():
    """Maven fetches the jars the first time."""
    listing = BUILD / f"neo4j-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}.classpath"
    if not (listing.exists() and all(map(os.path.exists, listing.read_text().split(os.pathsep)))):
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:build-classpath"
        subprocess.run(["mvn", "-q", "-B", "-f", POM, goal, f"-Dmdep.outputFile={listing}"], check=True)
    return listing.read_text()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def write_certificate(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=localhost")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
    pem = serialization.Encoding.PEM
    folder.mkdir(parents=True)
    (folder / "public.crt").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem))
    (folder / "private.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )


class Server:
    """It can be stopped and started again, with the same port and data."""

    def __init__(self, home):
        self.home, self.port, self.password = Path(home), free_port(), secrets.token_hex(12)
        self.uri = f"bolt://127.0.0.1:{self.port}"
        self.process = None
        self._first_start = True
        (self.home / "neo4j.conf").write_text(SETTINGS.format(port=self.port))
        write_certificate(self.home / "certificates" / "bolt")

    @property
    def settings(self):
        return {"uri": self.uri, "user": "neo4j", "password": self.password}

    def start(self):
        java = ["java", *JAVA_OPTIONS.split(), "-cp", classpath()]
        entry = [
            "org.neo4j.server.CommunityEntryPoint",
            f"--home-dir={self.home}",
            f"--config-dir={self.home}",
        ]
        with (self.home / "output.log").open("ab") as log:
            self.process = subprocess.Popen(java + entry, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        deadline = time.monotonic() + START_SECONDS
        while not self._answers():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError(f"Neo4j did not start:\n{(self.home / 'output.log').read_text()[-3000:]}")
            time.sleep(0.25)

    def _answers(self):
        password = "neo4j" if self._first_start else self.password
        try:
            socket.create_connection(("127.0.0.1", self.port)).close()
            with neo4j.GraphDatabase.driver(self.uri, auth=("neo4j", password)) as driver:
                if self._first_start:
                    change = "ALTER CURRENT USER SET PASSWORD FROM 'neo4j' TO $password"
                    driver.execute_query(change, password=self.password, database_="system")
                    self._first_start = False
                    return False
                driver.execute_query("RETURN 1")
        except (ConnectionError, neo4j.exceptions.ServiceUnavailable, neo4j.exceptions.TransientError):
            return False
        return True

    def stop(self, how=signal.SIGKILL):
        if self.process:
            self.process.send_signal(how)
            self.process.wait()
            self.process = None


@contextmanager
def running():
    if not (shutil.which("java") and shutil.which("mvn")):
        raise RuntimeError("Starting Neo4j needs Java 17 and Maven. Install them, or set KGRAPH_NEO4J_URI.")
    with tempfile.TemporaryDirectory(prefix="kgraph-neo4j-") as home:
        server = Server(home)
        try:
            server.start()
            yield server
        finally:
            server.stop()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with running() as started:
        print(f"export KGRAPH_NEO4J_URI={started.uri} KGRAPH_NEO4J_PASSWORD={started.password}", flush=True)
        started.process.wait()
