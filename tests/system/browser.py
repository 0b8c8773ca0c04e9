"""Headless Chromium, driven over its debugging pipe. It can reach nothing but loopback."""
import base64
import fcntl
import json
import os
import select
import signal
import subprocess
import tempfile

from lab import wait_until

FLAGS = """--headless --no-sandbox --disable-gpu --disable-background-networking --no-first-run --no-proxy-server
           --disable-component-update --hide-scrollbars --disable-lcd-text --remote-debugging-pipe""".split()
KEYS = {"Tab": 9, "Enter": 13}
DESKTOP, PHONE = (1330, 860), (390, 844)


class Browser:
    """One tab. The with block fails if a script has thrown, or the page has tried to load something from outside."""

    def __init__(self):
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        (commands, self.sink), (self.source, answers) = os.pipe(), os.pipe()
        ends = [fcntl.fcntl(each, fcntl.F_DUPFD, 10) for each in (commands, answers)]
        options = [*FLAGS, "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        options.append("--user-data-dir=" + self.profile.name)
        self.process = subprocess.Popen(
            ["bash", "-c", 'exec chromium "$@" 3<&%d 4>&%d' % tuple(ends), "-", *options],
            pass_fds=ends,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        for each in (commands, answers, *ends):
            os.close(each)

        self.calls, self.received, self.session = 0, b"", {}
        self.thrown, self.requests = [], []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Runtime", "Network", "Page"):
            self.call(domain + ".enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.look(DESKTOP)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self.sink)
        os.close(self.source)
        self.profile.cleanup()
        if not failure:
            self.assert_clean()

    def assert_clean(self):
        assert self.thrown == []
        assert [url for url in self.requests if not url.startswith(("http://127.0.0.1:", "file:", "data:"))] == []

    def call(self, method, **parameters):
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": parameters, **self.session}
        os.write(self.sink, json.dumps(request).encode() + b"\0")

        while True:
            while b"\0" not in self.received:
                assert select.select([self.source], [], [], 120)[0], "Chromium does not answer " + method
                more = os.read(self.source, 1 << 20)
                assert more, "Chromium has ended"
                self.received += more

            text, self.received = self.received.split(b"\0", 1)
            message = json.loads(text)
            if message.get("method") == "Runtime.exceptionThrown":
                self.thrown.append(message["params"]["exceptionDetails"])
            if message.get("method") == "Network.requestWillBeSent":
                self.requests.append(message["params"]["request"]["url"])
            if message.get("id") == self.calls:
                assert "result" in message, message
                return message["result"]

    def ask(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def open(self, address):
        self.call("Page.navigate", url="about:blank")
        self.call("Page.navigate", url=str(address) if str(address).startswith("http") else f"file://{address}")
        wait_until(lambda: self.ask("location.href != 'about:blank' && document.readyState == 'complete'"), "the page")
        return self

    def settle(self):
        self.ask("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        return self

    def go(self, fragment):
        self.ask(f"location.hash = {json.dumps(fragment)}")
        return self.settle()

    def each(self, selector, expression="it.innerText"):
        return self.ask(f"[...document.querySelectorAll({json.dumps(selector)})].map(it => {expression})")

    def text(self, selector="#view"):
        return "\n".join(self.each(selector))

    def await_text(self, selector, words):
        wait_until(lambda: words in self.text(selector), f"{words!r} in {selector}", 90)

    def click(self, selector, words=""):
        """With the mouse, on the first element that has those words."""
        x, y = self.ask(
            f"""{{ const it = [...document.querySelectorAll({json.dumps(selector)})]
                      .find(it => it.textContent.includes({json.dumps(words)}));
                   it.scrollIntoView({{block: "center"}});
                   const box = it.getClientRects()[0]; [box.x + box.width / 2, box.y + box.height / 2] }}"""
        )
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)
        return self.settle()

    def press(self, key):
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=KEYS[key])
        return self.settle()

    def search(self, words):
        self.each("#search", "(it.focus(), it.select())")
        self.call("Input.insertText", text=words)
        return self.settle()

    def look(self, size, scheme="light", media=""):
        width, height = size
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        colours = {"name": "prefers-color-scheme", "value": scheme}
        self.call("Emulation.setEmulatedMedia", media=media, features=[colours])
        return self.settle()

    def picture(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def printed(self):
        return base64.b64decode(self.call("Page.printToPDF")["data"])
