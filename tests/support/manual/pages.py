"""The README and docs/, as blocks of code, spans of code, links and anchors."""

import re
from collections import Counter
from dataclasses import dataclass

from markdown_it import MarkdownIt

from support.tracing import ROOT, run

SHELLS = ("sh", "bash")


@dataclass(frozen=True)
class Command:
    line: int
    text: str


class Page:
    def __init__(self, name, text=None):
        self.name, self.path = name, ROOT / name
        self.text = self.path.read_text() if text is None else text
        self.tokens = MarkdownIt("commonmark").enable("table").parse(self.text)
        self.fences = [token for token in self.tokens if token.type in ("fence", "code_block")]
        inline = [child for token in self.tokens for child in token.children or ()]
        self.spans = [token.content for token in inline if token.type == "code_inline"]
        self.links = [token.attrs[key] for token in inline for key in ("href", "src") if key in token.attrs]

    def block_with(self, words):
        (only,) = (fence.content for fence in self.fences if words in fence.content)
        return only

    def shell_blocks(self):
        """The commands of each."""
        return [list(commands_of(fence.content, fence.map[0] + 2)) for fence in self.fences if fence.info in SHELLS]

    def anchors(self):
        """As GitHub makes them."""
        seen = Counter()
        for opening, title in zip(self.tokens, self.tokens[1:], strict=False):
            if opening.type == "heading_open":
                words = "".join(child.content for child in title.children).lower()
                anchor = re.sub(r"[^\w -]", "", words).replace(" ", "-")
                yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
                seen[anchor] += 1


def commands_of(script, first_line):
    """A command may take several lines, so bash is asked where each ends."""
    lines = []
    for number, line in enumerate(script.splitlines(), first_line):
        if not lines and line.strip()[:1] in ("", "#"):
            continue
        lines.append(line)
        text = "\n".join(lines)
        if not line.endswith("\\") and not run("bash", "-nc", text).stderr:
            yield Command(number - len(lines) + 1, text)
            lines = []
    assert not lines, f"bash cannot parse {lines}"


NAMES = ["README.md", *sorted(str(path.relative_to(ROOT)) for path in (ROOT / "docs").rglob("*.md"))]
PAGES = {name: Page(name) for name in NAMES}
