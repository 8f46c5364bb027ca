"""nginx and Redis, under the bare preload and a bounded load on loopback, answer as they do untraced."""

import hashlib
import http.client
import os
import random
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from support.loopback import LOOPBACK, free_port, wait_until
from support.tracing import Report, environment, preloaded, succeed

NGINX = """
daemon off; user root; worker_processes 2; pid nginx.pid; error_log error.log;
events {{}}
http {{
  access_log access.log; sendfile on; gzip on; gzip_types *;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{ listen {address}; root .; }}
}}
"""


@contextmanager
def serving(command, env, is_ready):
    """Expects the block to ask the server to end. Nothing is sent until the server says that it has its port."""
    with subprocess.Popen(command, env=environment(**env), start_new_session=True) as server:
        try:
            wait_until(lambda: server.poll() is not None or is_ready())
            assert server.poll() is None
            yield server
            assert server.wait(timeout=120) == 0
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)


def assert_whole(report):
    print(f"\n{report.summary['processes']} processes, {report.summary['events']:,} calls")
    assert report.summary["complete"] and report.summary["dropped_events"] == 0, report["diagnostics"]
    assert "unmatched_blocks" not in report.codes()


def test_nginx_serves_reloads_and_quits():
    page = random.Random(1).randbytes(10000).hex().encode()
    Path("page").write_bytes(page)

    def fetch(port, encoding):
        digest = hashlib.sha256()
        with closing(http.client.HTTPConnection(LOOPBACK, port)) as connection:
            for index in range(500):
                connection.request("GET", "/page" if index % 100 else "/absent", headers={"Accept-Encoding": encoding})
                response = connection.getresponse()
                digest.update(b"%d%s" % (response.status, response.read()))
        return digest.hexdigest()

    def answers(env):
        port = free_port()
        Path("nginx.conf").write_text(NGINX.format(address=f"{LOOPBACK}:{port}"))
        Path("access.log").write_text("")
        command = ["/usr/sbin/nginx", "-p", Path.cwd(), "-c", "nginx.conf", "-e", "error.log"]
        with serving(command, env, Path("nginx.pid").exists) as server, ThreadPoolExecutor(10) as clients:

            def load():
                return list(clients.map(fetch, [port] * 10, ["identity", "gzip"] * 5))

            def workers():
                return set(Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split())

            digests, old = load(), workers()
            server.send_signal(signal.SIGHUP)
            wait_until(lambda: not workers() & old)
            digests += load()
            server.send_signal(signal.SIGQUIT)
        return digests, len(Path("access.log").read_text().splitlines())

    plain = answers({})
    assert answers(preloaded("capture")) == plain and plain[1] == 10000
    report = Report("capture")
    assert_whole(report)
    assert report.summary["processes"] == 5
    assert report.file("page")["read_bytes"] == 9900 * len(page)
    assert report.file("access.log")["write_bytes"] == Path("access.log").stat().st_size


def test_redis_serves_forks_to_save_and_shuts_down():
    def answers(directory, env):
        port = str(free_port())
        Path(directory).mkdir()
        log = Path(directory, "log")
        command = ["redis-server", "--bind", LOOPBACK, "--port", port, "--dir", directory, "--logfile", "log"]
        command += ["--save", "", "--appendonly", "yes", "--io-threads", "2", "--enable-debug-command", "local"]

        def ask(*words):
            return succeed("redis-cli", "-h", LOOPBACK, "-p", port, *words)

        with serving(command, env, lambda: log.exists() and "Ready to accept" in log.read_text()) as server:
            load = ["-h", LOOPBACK, "-p", port, "-n", "25000", "-c", "20", "-P", "10", "-t", "set,get,incr,lpush"]
            succeed("redis-benchmark", *load)
            ask("eval", "for n = 1, 20000 do redis.call('hset', 'h', n, n * n) end pcall(error)", "0")
            ask("bgsave")
            wait_until(lambda: "Background saving terminated with success" in log.read_text())
            found = ask("debug", "digest"), ask("llen", "mylist"), ask("hlen", "h")
            server.terminate()
        return found

    plain = answers("plain", {})
    assert answers("traced", preloaded("capture")) == plain and plain[1:] == ("25000\n", "20000\n")
    report = Report("capture")
    assert_whole(report)
    (saved,) = (
        row
        for row in report["files"]
        if row["path"].endswith(".rdb") and "/temp-" in row["path"] and row["write_bytes"] > 1000
    )
    assert saved["write_bytes"] == Path("traced/dump.rdb").stat().st_size
