"""Runs the server that $BERTH names, on loopback."""

import json
import os
import shutil
import subprocess
import threading


def program():
    path = shutil.which(os.environ.get("BERTH", ""))
    if not path:
        raise RuntimeError("$BERTH names no program; run `make build` at the top, and set it to bin/berth")
    return path


class Server:
    def __init__(self, folder, *flags):
        self._command = [program(), "serve", "--data-dir", folder, "--log-format", "json", *flags]
        self.folder, self.address = folder, "127.0.0.1:0"
        self.start()

    def start(self):
        """Start it, on the address and the data that it had before."""
        self._process = subprocess.Popen([*self._command, "--listen", self.address], stderr=subprocess.PIPE, text=True)
        log = []
        for line in self._process.stderr:
            log.append(line)
            if '"msg":"serving"' in line:
                self.address = json.loads(line)["address"]
                self._reader = threading.Thread(target=self._process.stderr.read, daemon=True)
                self._reader.start()
                return
        raise RuntimeError(f"the server did not start:\n{''.join(log)}")

    def kill(self):
        self._process.kill()
        self._process.wait()
        self._reader.join()
        self._process.stderr.close()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()
