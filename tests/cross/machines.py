"""Two ways to run an aarch64 program on another processor. Each takes what subprocess.run does."""

import shlex
import shutil
import subprocess
import threading
from pathlib import Path

CROSS = Path(__file__).resolve().parents[2] / "build-aarch64"
SYSROOT = CROSS / "sysroot"
# It has pointer authentication and SVE. The standard cipher for the first is very slow to emulate.
PROCESSOR = "max,pauth-impdef=on"


class UserEmulator:
    """qemu-user, which passes system calls on to this machine's kernel."""

    def __init__(self, scratch, page_bytes):
        self.page_bytes = page_bytes
        # The shim opens a path one part at a time, and the emulator gives it the sysroot for "/".
        if not (link := SYSROOT / scratch.parts[1]).exists():
            link.symlink_to(Path(*scratch.parts[:2]))

    def run(self, command, env, **options):
        # The emulator's own loader must not see these.
        settings = [word for name in env if name.startswith("LD_") for word in ("-E", f"{name}={env[name]}")]
        emulator = ["qemu-aarch64", "-cpu", PROCESSOR, "-p", str(self.page_bytes), "-L", SYSROOT, *settings]
        others = {name: value for name, value in env.items() if not name.startswith("LD_")}
        return subprocess.run([*emulator, *command], env=others, check=False, **options)

    def close(self):
        pass


class VirtualMachine:
    """An arm64 kernel under qemu-system. It sees the build, and copies of the scratch folders that a command uses."""

    MODULES = ("virtio_pci", "9pnet_virtio", "9p")

    def __init__(self, kernel, scratch):
        self.scratch = scratch
        self.exchange = scratch / "exchange"
        self.exchange.mkdir()
        (image,) = kernel.glob("boot/vmlinuz-*")
        command = ["qemu-system-aarch64", "-M", "virt", "-cpu", PROCESSOR, "-smp", "2", "-m", "3G", "-no-reboot"]
        command += ["-nodefaults", "-display", "none", "-serial", "stdio", "-kernel", image]
        command += ["-initrd", self._pack_root(kernel), "-append", "console=ttyAMA0 quiet loglevel=1 panic=-1"]
        command += ["-virtfs", f"local,path={CROSS},mount_tag=build,security_model=none,readonly=on"]
        command += ["-virtfs", f"local,path={self.exchange},mount_tag=exchange,security_model=none"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.page_bytes = int(self._await("ready", 600)) * 1024

    def _pack_root(self, kernel):
        root = self.scratch / "root"
        (root / "tools").mkdir(parents=True)
        shutil.copy(SYSROOT / "bin/busybox", root / "tools")
        (modules,) = kernel.glob("**/lib/modules/*")
        subprocess.run(["depmod", "--basedir", modules.parents[2], modules.name], check=True)
        asking = ["modprobe", "--dirname", modules.parents[2], "--set-version", modules.name, "--show-depends", "--all"]
        steps = subprocess.check_output([*asking, *self.MODULES], text=True).splitlines()
        needed = dict.fromkeys(Path(step.split()[1]) for step in steps if step.startswith("insmod"))
        for module in needed:
            shutil.copy(module, root)
        (root / "init").write_text(
            f"""#!/tools/busybox sh
            /tools/busybox --install -s /tools
            export PATH=/tools
            mkdir -p /proc /sys /dev /tmp /exchange /bin {shlex.quote(str(CROSS))}
            mount -t proc none /proc; mount -t sysfs none /sys; mount -t devtmpfs none /dev
            for module in {" ".join(module.name for module in needed)}; do insmod /$module; done
            mount -t 9p -o trans=virtio,msize=512000,cache=loose,ro build {shlex.quote(str(CROSS))}
            mount -t 9p -o trans=virtio,msize=512000 exchange /exchange
            ln -s {shlex.quote(str(SYSROOT / "lib"))} {shlex.quote(str(SYSROOT / "usr"))} /
            ln -s /tools/sh /bin/sh
            mkfifo /tmp/stdout /tmp/stderr; hostname guest; ulimit -n 4096; stty -echo
            echo ready $(awk '/KernelPageSize/ {{ print $2; exit }}' /proc/self/smaps)
            while read -r line; do sh /exchange/job </dev/null >/exchange/log 2>&1; echo finished $?; done
            """
        )
        (root / "init").chmod(0o755)
        subprocess.run("find . | cpio --quiet -o -H newc >../root.cpio", shell=True, cwd=root, check=True)
        return self.scratch / "root.cpio"

    def _await(self, word, timeout):
        """Returns the rest of the first line of the console that begins with the word."""
        watchdog = threading.Timer(timeout, self.process.kill)
        watchdog.start()
        try:
            console = []
            while not (line := self.process.stdout.readline().decode(errors="replace")).startswith(word):
                assert line, "The virtual machine has stopped or hung:\n" + "".join(console)
                console.append(line)
            return line.removeprefix(word)
        finally:
            watchdog.cancel()

    def run(self, command, env, timeout, cwd=None, **_pipes):
        cwd = Path(cwd or Path.cwd())
        paths = [Path(word) for word in (cwd, *command, *env.values())]
        used = {path.relative_to(self.scratch).parts[0] for path in paths if self.scratch in path.parents}
        archive = self.exchange / "files.tar"
        subprocess.run(["tar", "-cf", archive, "-C", self.scratch, "--files-from", "/dev/null", *used], check=True)
        scratch, folders = shlex.quote(str(self.scratch)), shlex.join(used)
        words = shlex.join([*(f"{name}={value}" for name, value in env.items()), *map(str, command)])
        (self.exchange / "job").write_text(
            f"""mkdir -p {scratch} && cd {scratch} && tar -xf /exchange/files.tar
            for output in stdout stderr; do cat /tmp/$output >/exchange/$output & done
            (cd {shlex.quote(str(cwd))}; exec env -i {words} >/tmp/stdout 2>/tmp/stderr)
            status=$?
            wait
            tar -cf /exchange/files.tar {folders} && rm -r {folders}
            exit $status
            """
        )
        self.process.stdin.write(b"\n")
        status = int(self._await("finished", timeout))
        for folder in used:
            subprocess.run(["find", self.scratch / folder, "-mindepth", "1", "-delete"], check=True)
        subprocess.run(["tar", "-xmpf", archive, "-C", self.scratch], check=True)
        outputs = [(self.exchange / name).read_bytes() for name in ("stdout", "stderr")]
        # The shell gives a signal as 128 and its number.
        return subprocess.CompletedProcess(command, 128 - status if 128 < status < 160 else status, *outputs)

    def close(self):
        self.process.kill()
        self.process.wait()
