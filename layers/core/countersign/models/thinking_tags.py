"""Keep out of a reply the thinking that Nova and Qwen write in tags, even where a fragment ends inside a tag."""

import re

_TAGS = ("<think>", "</think>", "<thinking>", "</thinking>")
_TAG = re.compile(f"({'|'.join(_TAGS)})")


class VisibleText:
    def __init__(self) -> None:
        self.text = ""
        self._held = ""  # what may yet turn out to be a tag
        self._thinking = False
        self._has_thought = False

    def add(self, fragment: str) -> str:
        """Returns the text that can now be shown."""
        pending = self._held + fragment
        tail = pending[pending.rfind("<") :] if "<" in pending else ""
        self._held = tail if any(tag != tail and tag.startswith(tail) for tag in _TAGS) else ""
        return "".join(map(self._take, _TAG.split(pending.removesuffix(self._held))))

    def end(self) -> str:
        held, self._held = self._held, ""
        return self._take(held)

    def _take(self, piece: str) -> str:
        if piece in _TAGS:
            closes = piece.startswith("</")
            if closes and not self._has_thought:  # some chat templates open the tag in the prompt
                self.text = ""
            self._thinking, self._has_thought = not closes, True
            return ""
        if self._thinking:
            return ""
        shown = piece.lstrip() if self._has_thought and not self.text else piece
        self.text += shown
        return shown
