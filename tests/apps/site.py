"""The app of these tests. It logs the headers of each request, and shows them in its answer."""

import os
import signal
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Site(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        with Path("requests.txt").open("a") as file:
            file.write(f"{self.requestline}\n{self.headers}")
        if self.path == "/crash":
            os._exit(3)
        if self.headers["Upgrade"]:
            self.wfile.write(b"HTTP/1.1 101 Switching Protocols\r\n\r\n")
            self.wfile.write(self.rfile.readline().upper())
        elif self.path == "/endless":
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            while True:
                self.wfile.write(bytes(1 << 16))
        else:
            self.answer(f"<h1>Run {RUN}</h1><pre>{self.headers}</pre>".encode())

    def do_POST(self):
        self.answer(self.rfile.read(int(self.headers["Content-Length"])))

    def answer(self, body):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Set-Cookie", "own=kept; Path=/")
        self.end_headers()
        self.wfile.write(body)
        self.close_connection = False  # Even if asked to close, as a careless server would.


if __name__ == "__main__":
    with Path("runs.txt").open("a") as runs:
        runs.write("x")
        RUN = runs.tell()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("Saved and done."))
    print("The key is", os.environ.get("KEY"))
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["PORT"])), Site).serve_forever()
