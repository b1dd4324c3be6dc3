"""A page in a browser, with the gestures of a user and what a test can see."""

import base64
import io
import time

import numpy as np
import pytest

# WebDriver's codes for keys without a character
KEYS = {
    "TAB": "\ue004",
    "ENTER": "\ue006",
    "SHIFT": "\ue008",
    "SPACE": "\ue00d",
    "END": "\ue010",
    "HOME": "\ue011",
    "LEFT": "\ue012",
    "UP": "\ue013",
    "RIGHT": "\ue014",
    "DOWN": "\ue015",
}


class Page:
    def __init__(self, browser, path, screen, scale=1):
        self.browser = browser
        self.resize(screen, scale)
        self.send("browsingContext.navigate", url=path.as_uri(), wait="complete")
        self.wait_for("document.querySelector('#votes tr') || complaints.length")
        assert self.run("complaints") == []
        self.settle()

    def send(self, command, **parameters):
        return self.browser.send(command, context=self.browser.tab, **parameters)

    def resize(self, screen, scale=1):
        viewport = {"width": screen[0], "height": screen[1]}
        self.send("browsingContext.setViewport", viewport=viewport, devicePixelRatio=scale)

    def run(self, expression):
        return self.browser.evaluate(expression)

    def wait_for(self, condition):
        deadline = time.monotonic() + 30
        while not self.run(f"Boolean({condition})"):
            assert time.monotonic() < deadline, condition
            time.sleep(0.05)

    def settle(self):
        """Until what a change of size sets off has been drawn."""
        self.run("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def each(self, selector, function):
        return self.run(f"[...document.querySelectorAll({selector!r})].map({function})")

    def texts(self, selector):
        return self.each(selector, "one => one.textContent")

    def text(self, selector):
        (text,) = self.texts(selector)
        return text

    def boxes(self, selector):
        """(elements, 4): left, top, right and bottom in the window."""
        sides = "one => (b => [b.left, b.top, b.right, b.bottom])(one.getBoundingClientRect())"
        return np.reshape(self.each(selector, sides), (-1, 4))

    def middles(self, selector):
        boxes = self.boxes(selector)
        return (boxes[:, :2] + boxes[:, 2:]) / 2

    def style(self, selector, name):
        return self.each(selector, f"one => getComputedStyle(one).{name}")

    def fill(self, selector, value):
        """Set a slider or a list."""
        events = "['input', 'change'].forEach(kind => one.dispatchEvent(new Event(kind)))"
        self.each(selector, f"one => {{ one.value = {value}; {events} }}")

    def scroll_to(self, selector):
        self.each(selector, "one => one.scrollIntoView({block: 'center'})")
        self.settle()

    def click(self, selector):
        self.scroll_to(selector)
        self.stroke("mouse", *self.middles(selector))

    def choose(self, method):
        self.click(f"#methods label:nth-child({self.texts('#methods label').index(method) + 1})")

    def stroke(self, kind, *points):
        """Put a "mouse" or a "touch" down on the first point, and lift it from the last."""
        moves = [{"type": "pointerMove", "x": round(x), "y": round(y)} for x, y in points]
        down, up = ({"type": step, "button": 0} for step in ("pointerDown", "pointerUp"))
        # A finger that is lifted while it moves flings, and the next tap only ends the fling.
        rest = [{"type": "pause", "duration": 150}] if len(moves) > 1 else []
        steps = [moves[0], down, *(move | {"duration": 60} for move in moves[1:]), *rest, up]
        source = {"type": "pointer", "id": kind, "parameters": {"pointerType": kind}}
        self.send("input.performActions", actions=[source | {"actions": steps}])
        self.settle()

    def press(self, *chords):
        """Such as "TAB" or "SHIFT+LEFT"."""
        steps = []
        for chord in chords:
            keys = [KEYS[name] for name in chord.split("+")]
            steps += [{"type": "keyDown", "value": key} for key in keys]
            steps += [{"type": "keyUp", "value": key} for key in reversed(keys)]
        self.send("input.performActions", actions=[{"type": "key", "id": "k", "actions": steps}])

    def pixels(self, selector):
        """A map's canvas as (up, across, RGB), from the bottom left."""
        (address,) = self.each(f"{selector} canvas", "canvas => canvas.toDataURL()")
        return _picture(address.partition(",")[2])[::-1]

    def screenshot(self):
        return _picture(self.send("browsingContext.captureScreenshot")["data"])


def _picture(encoded):
    image = pytest.importorskip("PIL.Image")
    return np.asarray(image.open(io.BytesIO(base64.b64decode(encoded))).convert("RGB")).astype(int)
