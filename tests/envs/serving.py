"""A package index on this machine that notes what it is asked for."""

import contextlib
import functools
import hashlib
import http.server
import threading
from dataclasses import dataclass, field
from pathlib import Path

from support import make_wheel, write


@dataclass
class Index:
    folder: Path
    url: str = ""
    requests: list = field(default_factory=list)
    logins: list = field(default_factory=list)
    refusal: int = 0  # the status with which it answers everything

    def publish(self, name, version, tag="py3-none-any", *, hashes=False, code=""):
        file = make_wheel(self.folder / name, name, version, tag, code)

        def link(wheel):
            fragment = f"#sha256={hashlib.sha256(wheel.read_bytes()).hexdigest()}" * hashes
            return f'<a href="{wheel.name}{fragment}">{wheel.name}</a>'

        write(file.with_name("index.html"), "".join(map(link, file.parent.glob("*.whl"))))
        return file

    @property
    def downloads(self):
        return [path.rpartition("/")[2] for path in self.requests if path.endswith(".whl")]


@contextlib.contextmanager
def serving(folder, path=""):
    index = Index(folder / path)

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            index.requests.append(self.path)
            index.logins.append(self.headers["Authorization"])
            if index.refusal:
                self.send_error(index.refusal)
            else:
                super().do_GET()

        def log_message(self, *arguments):
            pass

    handler = functools.partial(Handler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        index.url = f"http://127.0.0.1:{server.server_port}/{path}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield index
        finally:
            server.shutdown()
