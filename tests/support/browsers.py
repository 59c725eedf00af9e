"""Headless Chromium and Firefox, each with one tab that opens local files."""

import base64
import json
import os
import shutil
import socket
import subprocess
import time

# This notes the errors that the page's script raises once it has loaded.
_WATCH = "window.errors = []; addEventListener('error', (event) => errors.push(event.message));"


def program(variable, *names):
    found = next(filter(None, map(shutil.which, (os.getenv(variable, ""), *names))), None)
    assert found, f"no browser: install {names[0]}, or name it in {variable}"
    return found


class Browser:
    """A subclass gives `load`, `ask`, `press`, `resize`, `set_scheme`, `screenshot` and `close`."""

    def open(self, path, fragment=""):
        self.load("about:blank")
        self.load(path.as_uri() + fragment)
        self.ask(_WATCH)

    def each(self, selector, expression):
        """Return an expression of `node`, for each node that is shown."""
        nodes = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.ask(f"{nodes}.filter(n => n.checkVisibility()).map(node => {expression})")

    def texts(self, selector):
        return self.each(selector, "node.textContent.trim()")

    def click(self, selector, text=""):
        nodes = f"[...document.querySelectorAll({json.dumps(selector)})]"
        is_wanted = f"n.checkVisibility() && n.textContent.includes({json.dumps(text)})"
        self.ask(f"{nodes}.find(n => {is_wanted}).click()")

    def fill(self, selector, value):
        self.ask(
            f"{{ const field = document.querySelector({json.dumps(selector)});"
            f"field.value = {json.dumps(value)};"
            "field.dispatchEvent(new Event('input', {bubbles: true})) }"
        )

    def back(self):
        self.ask(
            "new Promise(done => { addEventListener('popstate', () => done()); history.back() })"
        )


class Chromium(Browser):
    """It is driven by the DevTools protocol, over its descriptors 3 and 4."""

    FLAGS = (
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        "--remote-debugging-pipe",
    )

    def __init__(self, folder):
        names = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
        command = [program("CHROMIUM", *names), *self.FLAGS, f"--user-data-dir={folder}"]
        command += ["--no-sandbox"] if os.geteuid() == 0 else []
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", *command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.events, self._session, self._unread = [], {}, b""
        target = self._call("Target.createTarget", url="about:blank")
        self._session = self._call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self._call(f"{domain}.enable")

    def load(self, url):
        self.events.clear()
        self._call("Page.navigate", url=url)
        while not self.seen("Page.loadEventFired"):
            self._read()

    def ask(self, script):
        reply = self._call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def press(self, key):
        code, text = {"Tab": (9, ""), "Enter": (13, "\r")}.get(key, (0, key))
        for kind in ("keyDown", "keyUp"):
            fields = {"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text}
            self._call("Input.dispatchKeyEvent", **fields)

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self._call("Emulation.setDeviceMetricsOverride", **size)

    def set_scheme(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self._call("Emulation.setEmulatedMedia", features=features)

    def screenshot(self):
        return base64.b64decode(self._call("Page.captureScreenshot")["data"])

    def seen(self, method):
        return [event for event in self.events if event.get("method") == method]

    def close(self):
        self.process.communicate()  # It exits when its pipe closes.

    def _call(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self._session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while "id" not in (reply := self._read()):
            pass
        return reply["result"]

    def _read(self):
        while b"\0" not in self._unread:
            chunk = self.process.stdout.read1()
            assert chunk, "the browser exited"
            self._unread += chunk
        message, _, self._unread = self._unread.partition(b"\0")
        self.events.append(json.loads(message))
        return self.events[-1]


class Firefox(Browser):
    """It is driven by Marionette, on a loopback port that it picks."""

    def __init__(self, folder):
        preferences = {"marionette.port": 0, "network.dns.disabled": True}
        lines = (f"user_pref({json.dumps(k)}, {json.dumps(v)});" for k, v in preferences.items())
        (folder / "user.js").write_text("\n".join(lines))
        # Only the browser's own context can set the colour scheme, or a phone's width.
        flags = ["--headless", "--marionette", "--remote-allow-system-access", "--no-remote"]
        self.process = subprocess.Popen(
            [program("FIREFOX", "firefox-esr", "firefox"), *flags, "--profile", folder],
            env={**os.environ, "HOME": str(folder)},
            stdout=subprocess.DEVNULL,
        )
        port = folder / "MarionetteActivePort"
        while not (port.exists() and port.read_text()):
            assert self.process.poll() is None, "the browser exited"
            time.sleep(0.05)
        with socket.create_connection(("127.0.0.1", int(port.read_text()))) as connection:
            self._stream = connection.makefile("rwb")
        self._read()
        self._call("WebDriver:NewSession")
        self._call("WebDriver:SetWindowRect", width=1500, height=1400)

    def load(self, url):
        self._call("WebDriver:Navigate", url=url)

    def ask(self, script):
        run = "return (0, eval)(arguments[0])"
        return self._call("WebDriver:ExecuteScript", script=run, args=[script])["value"]

    def press(self, key):
        value = {"Tab": "\ue004", "Enter": "\ue007"}.get(key, key)
        actions = [{"type": kind, "value": value} for kind in ("keyDown", "keyUp")]
        self._call(
            "WebDriver:PerformActions", actions=[{"type": "key", "id": "k", "actions": actions}]
        )

    def resize(self, width, height):
        size = f"min-width: 0; max-width: {width}px; max-height: {height}px"
        self._in_chrome(f"gBrowser.selectedBrowser.style.cssText = '{size}'")
        self._wait_for(f"innerWidth == {width}")

    def set_scheme(self, scheme):
        name = "layout.css.prefers-color-scheme.content-override"
        self._in_chrome(f"Services.prefs.setIntPref('{name}', {int(scheme == 'light')})")
        self._wait_for(f"matchMedia('(prefers-color-scheme: {scheme})').matches")

    def screenshot(self):
        return base64.b64decode(self._call("WebDriver:TakeScreenshot", full=False)["value"])

    def close(self):
        self._call("Marionette:Quit", flags=["eForceQuit"])
        self._stream.close()
        self.process.wait()

    def _wait_for(self, condition):
        deadline = time.monotonic() + 60
        while not self.ask(condition):
            assert time.monotonic() < deadline, condition

    def _in_chrome(self, script):
        self._call("Marionette:SetContext", value="chrome")
        self._call("WebDriver:ExecuteScript", script=script, args=[])
        self._call("Marionette:SetContext", value="content")

    def _call(self, command, **params):
        message = json.dumps([0, 1, command, params]).encode()
        self._stream.write(b"%d:%b" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._read()
        assert not error, error
        return result

    def _read(self):
        length = b""
        while (byte := self._stream.read(1)) != b":":
            assert byte, "the browser exited"
            length += byte
        return json.loads(self._stream.read(int(length)))
