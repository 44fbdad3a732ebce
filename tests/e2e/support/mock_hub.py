"""A hub on a free port of the loopback address, with one repository of one file."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REPOSITORY = "owner/repo"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        if "/resolve/" in self.path:
            first = int(self.headers.get("Range", "bytes=0-")[6:-1])
            hub.starts.append(first)
            return self._answer(206 if first else 200, len(hub.content) - first, hub.content[first : hub.cut_at])
        file = {"type": "file", "path": "model.gguf", "size": len(hub.content)}
        file["lfs"] = {"oid": hashlib.sha256(hub.content).hexdigest()}
        body = json.dumps([file] if "/tree/" in self.path else {"sha": "0" * 40}).encode()
        return self._answer(200, len(body), body)

    def _answer(self, status, length, body):
        self.send_response(status)
        self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class MockHub(ThreadingHTTPServer):
    """No download gets past `cut_at`. `starts` has the first byte of each."""

    def __init__(self, content, cache):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.content, self.cache, self.cut_at, self.starts = content, cache, None, []
        self.environment = {
            "HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}",
            "HF_HUB_CACHE": str(cache),
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
            "no_proxy": "127.0.0.1",
        }
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Clients leave midway."""

    def cached(self):
        return [file.read_bytes() for file in self.cache.glob("*/snapshots/*/*")]
