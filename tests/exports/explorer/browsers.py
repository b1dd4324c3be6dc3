"""Chromium and Firefox over WebDriver BiDi, with their own networking off.

Firefox speaks that protocol itself, and Chromium through chromedriver. So Debian's packages are
enough, and no driver or browser is fetched.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

CHROMIUM_FLAGS = [
    "--headless",
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--touch-events=enabled",
]
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "extensions.update.enabled": False,
    "browser.newtabpage.enabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "dom.w3c_touch_events.enabled": 1,
}
# Runs before a page's own script.
LISTEN = """() => {
    window.complaints = [];
    addEventListener("error", (event) => complaints.push(event.message));
    addEventListener("unhandledrejection", (event) => complaints.push(String(event.reason)));
    addEventListener("securitypolicyviolation", (event) => complaints.push(event.blockedURI));
}"""
PATIENCE = 90  # seconds


class Browser:
    def __init__(self, name, socket, capabilities):
        self.name, self._socket, self._sent = name, socket, 0
        self.send("session.new", capabilities={"alwaysMatch": capabilities})
        self.tab = self.send("browsingContext.create", type="tab")["context"]
        self.send("script.addPreloadScript", functionDeclaration=LISTEN)

    def send(self, command, **parameters):
        self._sent += 1
        self._socket.send(json.dumps({"id": self._sent, "method": command, "params": parameters}))
        reply = json.loads(self._socket.recv(PATIENCE))
        assert reply["type"] == "success" and reply["id"] == self._sent, reply
        return reply["result"]

    def evaluate(self, expression):
        """The value of JavaScript in the tab, as far as JSON holds it."""
        source = f"(async () => JSON.stringify((await ({expression})) ?? null))()"
        outcome = self.send(
            "script.evaluate", expression=source, target={"context": self.tab}, awaitPromise=True
        )
        assert outcome["type"] == "success", outcome["exceptionDetails"]["text"]
        return json.loads(outcome["result"]["value"])


@contextmanager
def started(name, folder):
    """A "chromium" or a "firefox", which keeps its files in the folder."""
    client = pytest.importorskip("websockets.sync.client")
    command, capabilities = {"chromium": _chromium, "firefox": _firefox}[name](folder)
    log = folder / "log"
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True)
    try:
        address = f"ws://127.0.0.1:{_port(log)}/session"
        with client.connect(address, max_size=None, proxy=None, ping_interval=None) as socket:
            yield Browser(name, socket, capabilities)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _chromium(folder):
    flags = [*CHROMIUM_FLAGS, f"--user-data-dir={folder / 'profile'}"]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")  # or it does not start
    options = {"binary": _program("chromium", "chromium-browser"), "args": flags}
    return [_program("chromedriver"), "--port=0"], {"goog:chromeOptions": options}


def _firefox(folder):
    lines = [f'user_pref("{k}", {json.dumps(value)});' for k, value in FIREFOX_PREFERENCES.items()]
    (folder / "user.js").write_text("\n".join(lines))
    flags = ["--headless", "--no-remote", "--profile", folder, "--remote-debugging-port=0"]
    return [_program("firefox-esr", "firefox"), *flags], {}


def _program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"no {names[0]}")


def _port(log):
    deadline = time.monotonic() + PATIENCE
    announcement = r"(?:successfully on port |BiDi listening on ws://127.0.0.1:)(\d+)\D"
    while not (found := re.search(announcement, log.read_text())):
        assert time.monotonic() < deadline, log.read_text()
        time.sleep(0.05)
    return found[1]
