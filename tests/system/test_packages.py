"""The .deb and the RPM, each installed by its package manager into a tree of its own."""
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from lab import BUILD, ROOT, execute

HOME = "opt/fabric-diags"
LEAF = "0x0002c90300a00000"


def output(*command, **settings):
    env = {**os.environ, "PATH": os.environ["PATH"] + ":/usr/sbin:/sbin", **settings}
    done = subprocess.run(command, capture_output=True, text=True, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def stock_files():
    return [Path(name) for name in output("dpkg", "-L", "infiniband-diags").split() if Path(name).is_file()]


def stock_tools():
    return sorted(path.name for path in stock_files() if path.parent == Path("/usr/sbin"))


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    directory = tmp_path_factory.mktemp("packages")
    output(ROOT / "scripts/package", "deb", PACKAGE_DIR=directory, BUILD_DIR=BUILD)
    options = ("--define", f"built {BUILD}", "--define", "_binary_payload w1.gzdio")
    output(ROOT / "scripts/package", "rpm", *options, PACKAGE_DIR=directory)
    return {kind: next(directory.rglob(f"*.{kind}")) for kind in ("deb", "rpm")}


def dpkg(root, *arguments):
    force = "--force-depends,script-chrootless,not-root"
    return output("dpkg", f"--root={root}", f"--log={root}/log", force, *arguments)


def install(package, root):
    if package.suffix == ".deb":
        (root / "var/lib/dpkg").mkdir(parents=True, exist_ok=True)
        dpkg(root, "--install", package)
    else:
        paths = ("--badreloc", "--relocate", f"/opt={root}/opt", "--relocate", f"/usr={root}/usr")
        output("rpm", "--dbpath", root / "rpmdb", "--nodeps", "--noscripts", *paths, "--install", package)


def stock_package(directory, version):
    """It has the stock tools' paths, and each of them holds the version."""
    (directory / "DEBIAN").mkdir(parents=True)
    (directory / "DEBIAN/control").write_text(
        f"Package: infiniband-diags\nVersion: {version}\nArchitecture: all\nMaintainer: none\nDescription: none\n"
    )
    (directory / "usr/sbin").mkdir(parents=True)
    for name in stock_tools():
        (directory / "usr/sbin" / name).write_text(version)
    output("dpkg-deb", "--build", directory)
    return directory.with_suffix(".deb")


def replace(root, word):
    return execute(f"fabric-diags-replace {word}", root / HOME / "sbin", env={**os.environ, "DPKG_ROOT": str(root)})


def in_sbin(root):
    return {path.name: os.readlink(path) if path.is_symlink() else path.read_text() for path in root.glob("usr/sbin/*")}


@pytest.mark.parametrize("kind", ["deb", "rpm"])
def test_it_stands_beside_the_stock_one_and_its_tools_run(packages, tree, tmp_path, kind):
    install(packages[kind], tmp_path)
    files = {Path("/", path.relative_to(tmp_path)) for path in tmp_path.rglob("*") if not path.is_dir()}
    assert not files & set(stock_files())
    assert {Path("/usr/share/bash-completion/completions/ibstat"), Path("/", HOME, "share/man/man8/ibstat.8")} <= files
    tools = tmp_path / HOME / "bin"
    assert f"{tmp_path}/{HOME}/" in output("ldd", tools / "perfquery")
    assert [name for name in stock_tools() if not (tools / name).exists()] == []
    assert tree.ours("ibaddr", tools).ok().out == tree.stock("ibaddr").out
    assert tree.ours(f"perfquery -G {LEAF} 1", tools).ok().fields["PortSelect"] == "1"
    tree.ours(f"ibcollect --fabric --db {tmp_path}/history.db --textfile {tmp_path}/metrics", tools).ok()
    assert LEAF in (tmp_path / "metrics").read_text()


def test_both_name_their_version_and_their_libraries(packages):
    version = output("dpkg", "-f", packages["deb"], "Version").strip()
    assert output("rpm", "-qp", "--queryformat", "%{version}", packages["rpm"]) == version
    for needs in output("dpkg", "-f", packages["deb"], "Depends"), output("rpm", "-qpR", packages["rpm"]):
        assert all(name in needs for name in ("libibumad", "libsqlite3", "libmnl", "libmicrohttpd"))
        assert "libdiag" not in needs


def test_the_package_linters_find_no_error(packages):
    assert "E: " not in output("lintian", "--fail-on", "error", packages["deb"])
    assert " 0 errors" in output("rpmlint", "--rpmlintrc", ROOT / "packaging/rpmlintrc", packages["rpm"])


def test_replacing_outlasts_an_update_of_the_stock_package_and_ends_with_ours(packages, tmp_path):
    root = tmp_path / "root"
    install(stock_package(tmp_path / "old", "1"), root)
    install(packages["deb"], root)
    assert replace(root, "status").ok().out == "off\n"
    replace(root, "on").ok()
    assert replace(root, "status").ok().out.startswith("on")
    install(stock_package(tmp_path / "new", "2"), root)
    found = in_sbin(root)
    for name in stock_tools():
        assert (found[name], found[name + ".stock"]) == (f"/{HOME}/bin/{name}", "2")
    dpkg(root, "--remove", "fabric-diags")
    assert in_sbin(root) == dict.fromkeys(stock_tools(), "2")
    assert (root / "var/lib/dpkg/diversions").read_text() == ""


def test_replacing_without_dpkg(packages, tmp_path):
    install(packages["rpm"], tmp_path)
    sbin = tmp_path / "usr/sbin"
    sbin.mkdir()
    (sbin / "ibidsverify.pl").write_text("1")
    replace(tmp_path, "refresh").ok()
    assert in_sbin(tmp_path) == {"ibidsverify.pl": "1"}
    for _ in range(2):
        replace(tmp_path, "on").ok()
        assert in_sbin(tmp_path)["ibidsverify.pl.stock"] == "1"
    (sbin / "ibidsverify.pl").unlink()  # as rpm does in an update
    (sbin / "ibidsverify.pl").write_text("2")
    replace(tmp_path, "refresh").ok()
    assert in_sbin(tmp_path)["ibidsverify.pl"] == f"/{HOME}/bin/ibidsverify"
    replace(tmp_path, "off").ok()
    assert in_sbin(tmp_path) == {"ibidsverify.pl": "2"}

    (tmp_path / HOME / "bin/smpquery").unlink()
    refused = replace(tmp_path, "on")
    assert refused.status == 1 and "smpquery is missing" in refused.err
    assert in_sbin(tmp_path) == {"ibidsverify.pl": "2"}


def test_the_scripts_name_what_dnf_lacks(tmp_path):
    for name in "dirname", "readlink":
        (tmp_path / name).symlink_to(shutil.which(name))
    for name, body in ("dnf", "exit 1"), ("rpm", "case $* in --eval*) echo 9 ;; *cmake) ;; *) exit 1 ;; esac"):
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    script = f'. {ROOT}/scripts/common.sh; need_packages "${{build_packages[@]}}" "${{test_packages[@]}}" 2>&1'
    names = output("/bin/bash", "-euc", script, PATH=tmp_path).split("sudo dnf install")[1].split()
    assert {"gcc-toolset-12-gcc-c++", "rdma-core-devel", "json-devel"} <= set(names)
    assert "cmake" not in names and len(names) == len(set(names))
    assert [name for name in names if name.endswith("-dev")] == ["dpkg-dev"]
