"""The manual is true to the program: its commands run, its options and variables exist, and its links lead somewhere.

A new page is tested as it is. support/manual/ has the stand-ins for what it names, and the list of what cannot run.
Its SQL is run by test_query.py and test_export_tables.py.
"""

import functools
import re
from urllib.parse import urlsplit

import pytest

from support.cuda_double import needs_double
from support.exports import needs_arrow
from support.manual.exceptions import FOREIGN_OPTIONS, NOT_RUN, ON_ENGINES, SHOWN
from support.manual.pages import PAGES, SHELLS, Page
from support.manual.shell import check_commands, left_out, without_comments
from support.manual.stand_ins import MAKERS, StandIns
from support.tracing import LAYERTRACE, ROOT, SHIM, text

WITH_COMMANDS = [name for name, page in PAGES.items() if any(fence.info in SHELLS for fence in page.fences)]
OTHER_LANGUAGES = ("cmake", "cpp", "dockerfile", "ini", "json", "python", "sql", "text", "yaml")
WORD = r"""(?:'[^']*'|"[^"]*"|[^\s'"|&;()<>])+"""
INVOCATION = re.compile(rf"(?:^|[\s(]|bin/)layertrace((?: +{WORD})+)", re.M)
VARIABLE = re.compile(r"LAYERTRACE_[A-Z_]*[A-Z]")


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    return StandIns(tmp_path_factory.mktemp("stand-ins"), MAKERS)


@functools.cache
def subcommands():
    return re.findall(r"^  ([a-z][\w-]*)  +\S", text("--help").partition("Examples:")[0], re.M)


@functools.cache
def options_of(*subcommand):
    return {name for names in re.findall(r"^  (-\S+)", text(*subcommand, "--help"), re.M) for name in names.split(",")}


@functools.cache
def text_of_tools():
    """The project's scripts, and its long tests, have options and variables of their own."""
    patterns = ("tools/*", "tools/gpu_check/*.py", "tests/stress/*.py", "tests/support/*.py")
    patterns += ("CMakeLists.txt", "packaging/CMakeLists.txt")
    return "\n".join(path.read_text() for pattern in patterns for path in ROOT.glob(pattern) if path.is_file())


def unknown_in_invocations(page):
    commands = [without_comments(command.text) for block in page.shell_blocks() for command in block]
    for code in (*commands, *page.spans):
        for arguments in INVOCATION.findall(code.replace("\\\n", " ")):
            words = re.findall(WORD, arguments)
            subcommand = [] if words[0].startswith("-") or words[0].isupper() else [words.pop(0)]
            if subcommand and subcommand[0] not in subcommands():
                yield subcommand[0]
                continue
            own = words[: words.index("--")] if "--" in words else words
            yield from {word.split("=")[0] for word in own if re.match("--?[a-z]", word)} - options_of(*subcommand)


def targets_of(page):
    for link in map(urlsplit, page.links):
        if not link.scheme:
            yield (page.path.parent / link.path).resolve() if link.path else page.path, link.fragment


def broken_links(page):
    for path, anchor in targets_of(page):
        if not path.exists() or (anchor and anchor not in Page(path).anchors()):
            yield f"{path.name}#{anchor}".removesuffix("#")


def by_page(find):
    return {name: found for name, page in PAGES.items() if (found := sorted(find(page)))}


@needs_arrow
@needs_double
@pytest.mark.parametrize("name", [name for name in WITH_COMMANDS if name not in ON_ENGINES])
def test_the_commands_run(name, stand_ins):
    check_commands(PAGES[name], stand_ins)


@pytest.mark.parametrize(
    ("commands", "failure"),
    [
        ("layertrace report no-such-capture", "status 2"),
        ("layertrace report capture --table no_such_table | cat", "status 2"),
        ("LD_PRELOAD=no-such-shim.so ./inference", "cannot be preloaded"),
        ("LAYERTRACE_DELAY=soon LD_PRELOAD=/path/to/libtrace.so ./inference", "untraced"),
        ("not-among-the-tools || true", "command not found"),
        ("exit 0\nlayertrace tables", "status None"),
        ("layertrace report /no-such-folder", "absolute path"),
    ],
)
def test_a_wrong_command_is_caught(commands, failure, stand_ins):
    with pytest.raises(AssertionError, match=failure):
        check_commands(Page("new.md", f"```sh\n{commands}\n```"), stand_ins)


def test_every_exception_still_applies():
    def applies(entry):
        return any(left_out(entry, block) for block in PAGES[entry.page].shell_blocks())

    assert [entry for entry in NOT_RUN if not applies(entry)] == []
    assert {*ON_ENGINES, *SHOWN} <= set(WITH_COMMANDS)
    spans = {re.split("[ =]", span)[0] for page in PAGES.values() for span in page.spans}
    assert FOREIGN_OPTIONS - spans == set()


def test_no_block_escapes_for_want_of_a_language():
    assert by_page(lambda page: {fence.info for fence in page.fences} - {*SHELLS, *OTHER_LANGUAGES}) == {}


def test_commands_and_options_exist_even_where_they_are_not_run():
    assert by_page(unknown_in_invocations) == {}
    wrong = '`layertrace leak`\n```sh\ndocker run -v "$(layertrace pack --top 1):x" \\\n  layertrace io -q -- y -z\n```'
    assert sorted(unknown_in_invocations(Page("new.md", wrong))) == ["--top", "-q", "leak"]


def test_options_in_the_prose_exist():
    known = options_of().union(*map(options_of, subcommands()), FOREIGN_OPTIONS)
    known |= set(re.findall(r"--[a-z][\w-]*", text_of_tools()))
    assert by_page(lambda page: set(re.findall(r"^--[a-z][\w-]*", "\n".join(page.spans), re.M)) - known) == {}


def test_variables_exist():
    strings = (name for path in (LAYERTRACE, SHIM) for name in re.findall(rb"LAYERTRACE_[A-Z_]+", path.read_bytes()))
    known = {name.decode() for name in strings} | set(VARIABLE.findall(text_of_tools()))
    assert by_page(lambda page: set(VARIABLE.findall(page.text)) - known) == {}


def test_every_command_is_in_the_manual():
    manual = "\n".join(page.text for page in PAGES.values())
    assert "report" in subcommands()
    assert [name for name in subcommands() if f"layertrace {name}" not in manual] == []


def test_links_and_anchors_resolve():
    assert by_page(broken_links) == {}
    wrong = Page("docs/new.md", "[a](leaks.md#kinds) [b](leaks.md#no-such) ![c](no-such.png)")
    assert list(broken_links(wrong)) == ["leaks.md#no-such", "no-such.png"]


def test_every_page_is_reached_from_the_readme():
    unreached = {page.path: page for page in PAGES.values()}
    reached = [unreached.pop(ROOT / "README.md")]
    for page in reached:
        reached += [unreached.pop(path) for path, _ in targets_of(page) if path in unreached]
    assert [page.name for page in unreached.values()] == []
