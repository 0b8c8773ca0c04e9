"""The shape of the code: who may include whom, and what the library exports and calls."""
import re

from lab import BUILD, ROOT
from test_install import TOOLS, output

LIBRARY = ROOT / "libdiag"
LAYERS = "include core model analysis checks formats host mad verbs query store workflows render api".split()


def sources(directory):
    found = [path for path in directory.rglob("*") if path.suffix in (".cpp", ".hpp")]
    assert found
    return found


def folder_of(path, root):
    return path.relative_to(root).parts[0]


def included_folders(path):
    folders = re.findall(r'^#include ["<]([\w.]+)/[\w/]+\.hpp[">]', path.read_text(), re.M)
    return {{"diag": "include"}.get(folder, folder) for folder in folders} - {"boost", "nlohmann"}


def symbols(*options):
    """Each of the library's dynamic symbols, with its version."""
    lines = output("nm", "-D", *options, next(BUILD.glob("lib*/**/libdiag.so"))).splitlines()
    return [(name, version.lstrip("@")) for line in lines for name, _, version in [line.split()[-1].partition("@")]]


def test_a_folder_includes_only_those_before_it():
    assert {folder_of(path, LIBRARY) for path in sources(LIBRARY)} == set(LAYERS)
    wrong = [
        (str(path), folder)
        for path in sources(LIBRARY)
        for folder in included_folders(path) - set(LAYERS[: LAYERS.index(folder_of(path, LIBRARY)) + 1])
    ]
    assert wrong == []


def test_the_checks_and_renderers_reach_no_port_or_database():
    wrong = [
        str(path)
        for folder in ("checks", "render")
        for path in sources(LIBRARY / folder)
        if re.search(r"\b(Session|Engine|Sysfs|Database|History|wall_now|host_name\()\b", path.read_text())
    ]
    assert wrong == []


def test_a_tool_includes_no_other_tool():
    tools = ROOT / "tools"
    allowed = {*LAYERS, "cli"} - {"api"}
    assert [str(path) for path in sources(tools) if included_folders(path) - allowed - {folder_of(path, tools)}] == []


def test_the_installed_headers_stand_alone():
    for path in sources(LIBRARY / "include"):
        foreign = set(re.findall(r"^#include <(.*[./].*)>", path.read_text(), re.M)) - {"infiniband/verbs.h"}
        assert not foreign and "coroutine" not in path.read_text(), path
        output(
            "g++",
            "-std=c++17",
            "-Wall",
            "-Wextra",
            "-Werror",
            "-fsyntax-only",
            "-include",
            path,
            "-xc++",
            "-",
            input="",
        )


def test_the_library_names_no_option_and_no_tool():
    names = re.compile(rf"(^|\s)(--[a-zA-Z]|-[a-zA-Z]\b)|\b({'|'.join(TOOLS)})\b")
    found = {
        text
        for path in sources(LIBRARY)
        for text in re.findall(r'^[^"\n]*?//.*|"((?:\\.|[^"\\\n])*)"', path.read_text(), re.M)
        if names.search(text)
    }
    # Two kinds of file, a metric's label, the ending of one of ibdiagnet's files, and an option of the shell.
    memlock = {text for text in found if "ulimit -l" in text}
    assert found - memlock == {"ibcollect history", "ibreach state file", "ibnetdiscover", ".ibnetdiscover"}


def test_the_exported_symbols_are_those_of_the_list():
    exported = [(name, version) for name, version in symbols("--defined-only") if not name.startswith("DIAG_")]
    listed = [line for line in (LIBRARY / "public-symbols.txt").read_text().splitlines() if line.startswith("_Z")]
    assert sorted(name for name, version in exported if version == "DIAG_1") == sorted(listed)
    assert [each for each in exported if not re.fullmatch(r"DIAG_1|DIAG_PRIVATE_[\d.]+", each[1])] == []
    unlisted = {name for name, _ in exported if re.match(r"_Z(NK?|T.N)4diag2v1", name)} - set(listed)
    assert [name for name in unlisted if "5State" not in name] == []  # what stands behind the classes is private


def test_the_library_never_forks_exits_or_prints():
    called = {name for name, _ in symbols("--undefined-only")}
    assert "read" in called or "__read_chk" in called
    forbidden = "fork vfork clone posix_spawn posix_spawnp system popen exit _exit stdout stderr printf puts"
    assert called & {*forbidden.split(), "_ZSt4cout", "_ZSt4cerr"} == set()
