"""Verified TLS, with mbedTLS against Mosquitto. Dates are judged by the host's clock here."""

import datetime
import json
from contextlib import contextmanager

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from motewise_tools.bench.mosquitto import Mosquitto
from motewise_tools.bench.ports import free_port
from support.board.fake_sink import FakeSink
from support.node_rig import flash, last_json, run_board, serving

FLASHED_MS = 1_767_225_600_000  # Thursday 1 January 2026
SCRIPT = """
def each_step(board):
    if board.link.failures == 2 or (board.node.seq and fake_board.is_idle(board)):
        print(json.dumps(machine.RTC.dates_set))
        raise Done
run_firmware(each_step)
"""


def certificate(name, issuer=None, days=(-1, 30)):
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    first, last = (datetime.datetime.now(datetime.UTC) + datetime.timedelta(day) for day in days)
    builder = x509.CertificateBuilder(
        issuer[0].subject if issuer else subject, subject, key.public_key(), 1, first, last
    ).add_extension(x509.BasicConstraints(issuer is None, None), critical=True)
    return builder.sign(issuer[1] if issuer else key, hashes.SHA256()), key


@contextmanager
def site(folder, host="localhost", days=(-1, 30), trusted=True):
    authority = certificate("Site CA")
    public, key = certificate(host, authority, days)
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (folder / "broker.crt").write_bytes(public.public_bytes(pem))
    (folder / "broker.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    )
    known = authority if trusted else certificate("Site CA")
    (folder / "ca.der").write_bytes(known[0].public_bytes(serialization.Encoding.DER))
    port = free_port()
    settings = f"""allow_anonymous true
listener {port} 127.0.0.1
certfile {folder}/broker.crt
keyfile {folder}/broker.key"""
    flash(folder, port, {"host": "localhost", "tls": True}, flashed_ms=FLASHED_MS)
    sink = FakeSink()
    with Mosquitto(folder, settings) as broker, serving(sink, broker.port):
        yield sink


def test_the_clock_starts_from_flashing_and_then_from_the_last_time_known(tmp_path):
    with site(tmp_path) as sink:
        assert last_json(run_board(tmp_path, SCRIPT)) == [[2026, 1, 1, 3, 0, 0, 0, 0]]
        assert last_json(run_board(tmp_path, SCRIPT))[0][:3] == [2027, 1, 15]  # the sink's time
    assert len(sink.frames) == 2


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ({"trusted": False}, "not correctly signed"),
        ({"host": "elsewhere"}, "does not match"),
        ({"days": (-9, -1)}, "expired"),
    ],
)
def test_a_bad_certificate_gets_no_login(tmp_path, fault, complaint):
    with site(tmp_path, **fault) as sink:
        assert complaint in run_board(tmp_path, SCRIPT)
    assert not sink.heard and "desk" not in (tmp_path / "mosquitto.log").read_text()


def test_the_clock_catches_up_with_a_certificate_renewed_during_a_power_cut(tmp_path):
    with site(tmp_path, days=(1, 30)):
        dates = last_json(run_board(tmp_path, SCRIPT))
    assert [date[:3] for date in dates] == [[2026, 1, 1], [2026, 1, 8], [2026, 1, 15]]


def test_tls_without_a_ca_is_refused_rather_than_unverified(tmp_path):
    flash(tmp_path, free_port(), {"tls": True})
    assert "CA certificate" in run_board(tmp_path, SCRIPT)
    assert json.loads((tmp_path / "data/format").read_text()) == 1
