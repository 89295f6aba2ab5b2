import gzip
import io
import shutil
import socket
import ssl
import subprocess
import tarfile
import threading
import time
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from databases.catalog import BUILTIN, is_present, open_database
from databases.download import download, import_files
from databases.errors import DataError


@pytest.fixture(autouse=True)
def closed_port(monkeypatch):
    """Unless a test starts a server, downloads go to a local port on which nothing listens."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        monkeypatch.setenv("BENCHMARK_MIRROR", f"http://127.0.0.1:{bound.getsockname()[1]}")
        yield bound


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def tars(lay_out, tmp_path):
    for archive, kind in zip(BUILTIN["stare"].archives, ("", ".ah", ".vk"), strict=True):
        stem = archive.removesuffix(".tar")
        folder = lay_out("stare", tmp_path / stem, ["{}" + kind + ".ppm.gz"])
        shutil.make_archive(tmp_path / "served" / stem, "tar", folder)
    return tmp_path / "served"


class Handler(SimpleHTTPRequestHandler):
    def copyfile(self, source, target):
        broken = Path(source.name + ".broken").exists()
        target.write(source.read(1000 if broken else -1))

    def log_message(self, *_):
        pass


@contextmanager
def serving(folder, monkeypatch, handler=Handler, tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=folder)) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        scheme = "https" if tls else "http"
        monkeypatch.setenv("BENCHMARK_MIRROR", f"{scheme}://127.0.0.1:{server.server_port}/")
        try:
            yield
        finally:
            server.shutdown()


@pytest.fixture
def served(tars, closed_port, monkeypatch):
    with serving(tars, monkeypatch):
        yield tars


def failing_first(faults, asked):
    """A handler that meets the first requests with these faults, and lists all in `asked`."""

    class Failing(Handler):
        def do_GET(self):
            asked.append(self.path)
            fault = faults[len(asked) - 1] if len(asked) <= len(faults) else None
            if isinstance(fault, int):
                self.send_error(fault)
            elif fault == "half":
                with self.send_head() as file:
                    self.wfile.write(file.read(1000))
            elif fault != "hang up":
                time.sleep(9 if fault == "slow" else 0)
                super().do_GET()

    return Failing


@pytest.mark.parametrize(
    ("faults", "repeats"), [([503, "hang up", "half"], 3), ([429], 1), (["slow"], 0)]
)
def test_a_download_outlasts_passing_faults(faults, repeats, tars, data, monkeypatch):
    asked = []
    with serving(tars, monkeypatch, failing_first(faults, asked)):
        download("stare", data)
    assert len(open_database("stare", data).test_entries) == 20
    assert asked.count("/stare-images.tar") == 1 + repeats


@pytest.mark.parametrize(("status", "tries"), [(403, 1), (404, 1), (503, 4)])
def test_a_refusal_is_final_and_names_the_page_to_visit(status, tries, tmp_path, data, monkeypatch):
    asked = []
    with (
        serving(tmp_path, monkeypatch, failing_first([status] * 9, asked)),
        pytest.raises(DataError, match=rf"HTTP {status}.*/en/datasets/chasedb1.*--from CHASEDB1"),
    ):
        download("chase", data)
    assert asked == ["/CHASEDB1.zip"] * tries


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_a_certificate_error_gives_its_cause_and_a_remedy_that_works(tars, data, monkeypatch):
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out own.pem -subj /CN=own"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command.split(), *names], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("own.pem", "key.pem")
    with serving(tars, monkeypatch, tls=tls):
        with pytest.raises(DataError, match=r"self.signed certificate.*REQUESTS_CA_BUNDLE"):
            download("stare", data)
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", "own.pem")
        assert download("stare", data) == data / "STARE"


def test_a_download_reports_progress_and_gives_a_database(served, data, capfd):
    calls = []
    assert download("stare", data, lambda *call: calls.append(call)) == data / "STARE"
    size = (served / "labels-vk.tar").stat().st_size
    assert calls[-1] == ("labels-vk.tar", size, size)
    database = open_database("stare", data)
    assert len(database.test_entries) == 20 and database.observers == ("ah", "vk")
    assert list(data.iterdir()) == [data / "STARE"] and capfd.readouterr() == ("", "")


def test_a_complete_database_is_not_fetched_again(lay_out, data):
    assert download("stare", lay_out("stare", data / "stare").parent) == data / "stare"


def test_offline_says_which_files_to_get_and_how_to_import_them(data):
    with pytest.raises(DataError, match=r"no connection.*get stare --from stare-images\.tar"):
        download("stare", data)


def test_a_silent_server_times_out(closed_port, data, monkeypatch):
    closed_port.listen()
    monkeypatch.setattr("databases.download.TIMEOUTS", (0.1, 0.1))
    with pytest.raises(DataError, match=r"no connection.*timed out"):
        download("stare", data)


def test_drive_is_never_downloaded(data):
    with pytest.raises(DataError, match=r"Register.*get drive --from training\.zip test\.zip"):
        download("drive", data)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.with_suffix(".tar.broken").touch(), "broke off"),
        (lambda path: path.unlink(), "HTTP 404"),
        (lambda path: path.write_text("<html>Log in</html>"), "not a zip or tar"),
        (lambda path: path.write_bytes(path.read_bytes()[:10240]), "no label|cannot be unpacked"),
    ],
)
def test_a_failed_download_leaves_nothing(spoil, message, served, data):
    spoil(served / "labels-ah.tar")
    with pytest.raises(DataError, match=message):
        download("stare", data)
    assert not list(data.iterdir())


def test_an_interrupted_download_is_never_taken_for_a_database(served, data):
    def interrupt(name, *_):
        assert not is_present("stare", data)
        if name == "labels-vk.tar":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        download("stare", data, interrupt)
    assert not list(data.iterdir())


def test_drive_imports_in_two_steps(lay_out_drive, data, tmp_path):
    for part, split, count in (("training", "two-fold", 20), ("test", "two-fold", 40)):
        archive = shutil.make_archive(part, "zip", lay_out_drive(tmp_path / "source", part))
        import_files("drive", data, [Path(archive)])
        assert len(open_database("drive", data, split).test_entries) == count


def test_an_import_keeps_what_is_there_and_mends_what_is_not(tars, lay_out, data):
    root = lay_out("stare", data / "stare")
    shutil.rmtree(root / "labels-vk")
    (root / "stare-images/im0001.ppm").write_text("spoilt")
    kept = (root / "labels-ah/im0001.ah.ppm").read_bytes()
    assert import_files("stare", data, [tars]) == root
    database = open_database("stare", data)
    assert database.observers == ("ah", "vk")
    assert database.test_entries["im0001"].label.read_bytes() == kept
    assert (root / "stare-images/im0001.ppm.damaged").read_text() == "spoilt"


def test_the_name_of_a_flat_archive_tells_hrf_labels_from_images(lay_out, data, tmp_path):
    images = lay_out("hrf", tmp_path / "all", ["{}.jpg"])
    labels = shutil.make_archive(
        "all_manualsegm", "zip", lay_out("hrf", tmp_path / "x", ["{}.tif"])
    )
    import_files("hrf", data, [images, Path(labels)])
    assert open_database("hrf", data, "two-fold").test_entries["01_h"].label.name == "01_h.tif"


def archive_of(kind, name, content=b"x"):
    path = Path(f"bad.{kind}")
    if kind == "zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(name, content)
        return path
    with tarfile.open(path, "w:gz") as archive:
        info = tarfile.TarInfo(name)
        info.size = len(content)
        if kind == "link.tgz":
            info.type, info.linkname = tarfile.SYMTYPE, "../elsewhere"
        archive.addfile(info, io.BytesIO(content))
    return path


@pytest.mark.parametrize(
    ("kind", "name", "content", "message"),
    [
        ("zip", "../im0001.ppm", b"x", "outside its root"),
        ("zip", "..\\im0001.ppm", b"x", "outside its root"),
        ("tgz", "{}/im0001.ppm", b"x", "outside its root"),
        ("link.tgz", "im0001.ppm", b"", "is a link"),
        ("zip", "big.bin", bytes(20_000), "unpacks to over"),
        ("tgz", "big.bin", bytes(20_000), "unpacks to over"),
        ("zip", "im0001.ppm.gz", gzip.compress(bytes(20_000)), "unpacks to over"),
        ("zip", "notes.txt", b"x", "holds no file of STARE"),
        ("zip", "im0001.ppm", b"x", r"^im0001\.ppm is damaged"),
    ],
    ids=range(9),
)
def test_a_bad_archive_is_refused_whole(
    kind, name, content, message, lay_out, data, tmp_path, monkeypatch
):
    monkeypatch.setattr("databases.archives.MAX_BYTES", 10_000)
    good = lay_out("stare", tmp_path / "good", ids=["im0002"])
    with pytest.raises(DataError, match=message):
        import_files("stare", data, [good, archive_of(kind, name.format(tmp_path), content)])
    assert not list(data.iterdir()) and not list(tmp_path.rglob("im0001*"))


@pytest.mark.parametrize("name", ["stare", "chase", "hrf"])
def test_the_real_archives_import(name, shared, data):
    import_files(
        name, data, [shared("data", "archives", archive) for archive in BUILTIN[name].archives]
    )
    database = open_database(name, data, "two-fold")
    assert len(database.test_entries) == BUILTIN[name].images
    assert (database.observers, database.note) == (BUILTIN[name].observers, "")
