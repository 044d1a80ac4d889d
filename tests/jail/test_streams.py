"""Input and output pass whole, and captured output is bounded and valid."""

import fcntl
import os
import random
import socket
import subprocess
import threading

import pytest
from waiting import doubling

NOISE = random.Random(1).randbytes(5 << 20)


def test_pipes_carry_every_byte(host):
    assert host.launch("tee /dev/stderr").communicate(NOISE) == (NOISE, NOISE)


@pytest.mark.parametrize("mode", ["wb", "ab"])
def test_files_carry_every_byte(host, mode):
    (host.top / "in").write_bytes(NOISE)
    with open(host.top / "in", "rb") as source, open(host.top / "out", mode) as sink:
        host.run("cat", stdin=source, stdout=sink, data=None)
    assert (host.top / "out").read_bytes() == NOISE


def test_sockets_carry_every_byte(host):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        host.launch("cat", stdin=theirs, stdout=theirs)
        theirs.close()
        threading.Thread(target=lambda: (ours.sendall(NOISE), ours.shutdown(socket.SHUT_WR))).start()
        assert ours.makefile("rb").read() == NOISE


def test_output_and_errors_keep_their_order_in_one_place(host):
    ran = host.run("for i in {1..200}; do echo o$i; echo e$i >&2; done", stderr=subprocess.STDOUT)
    assert ran.stdout.split() == [f"{stream}{i}" for i in range(1, 201) for stream in "oe"]


@pytest.mark.parametrize("kind", ["file", "pipe"])
def test_unread_input_stays_for_the_next_reader(host, kind):
    if kind == "file":
        host.write("lines", "1\n2\n3\n")
        source = os.open(host.workspace / "lines", os.O_RDONLY)
    else:
        source, sink = os.pipe()
        os.write(sink, b"1\n2\n3\n")
        os.close(sink)
    host.output("true", stdin=source, data=None)
    assert host.output("read line; echo $line", stdin=source, data=None) == "1\n"
    assert os.read(source, 100) == b"2\n3\n"
    os.close(source)


def test_a_reader_that_leaves_ends_the_command_quietly(host):
    process = host.launch("seq 1000000000")
    assert process.stdout.readline() == b"1\n"
    process.stdout.close()
    assert (process.wait(), process.stderr.read()) == (141, b"")


def test_the_timeout_holds_while_nobody_reads(host):
    mark = f"9{host.top.stat().st_ino}9999"

    def has_ended():
        return process.poll() is not None or (
            host.has("started") and host.processes_naming(mark) == [process.pid]
        )

    for seconds in doubling(0.5):
        host.sh("rm -f started")
        process = host.launch(f"touch started; seq {mark}", "--timeout", str(seconds))
        capacity = fcntl.fcntl(process.stdout, fcntl.F_GETPIPE_SZ)
        host.wait_until(has_ended)
        ran = host.finish(process)
        assert ran.returncode == 124
        if len(ran.stdout) > capacity:  # So the rest had to wait for a reader.
            break


def test_output_that_cannot_be_written_is_a_failure(host):
    with open("/dev/full", "w") as full:
        ran = host.run("echo lost", stdout=full)
    assert ran.returncode == 1
    assert "could not be written: No space left" in ran.stderr


def test_captured_output_is_cut_by_characters_and_flagged(host):
    whole = host.result("printf 'é😀'; printf ab >&2", "--max-output", "2")
    assert (whole["output"], whole["truncated"], whole["stderrTruncated"]) == ("é😀", False, False)
    assert "fullOutput" not in whole
    cut = host.result("printf 'é😀x'; printf abc >&2", "--max-output", "2")
    assert (cut["output"], cut["truncated"], cut["fullOutput"]) == ("é😀", True, "é😀x")
    assert (cut["stderr"], cut["stderrTruncated"], cut["fullStderr"]) == ("ab", True, "abc")


def test_captured_output_is_always_utf8(host):
    assert host.result(r"printf 'a\xff\0b\xe2\x82'")["output"] == "a\ufffd\0b\ufffd"
    limits = "[limits]\nmax_output = 101\nmax_output_chars = 5"
    assert host.result("printf 'é%.0s' {1..100}", policy=limits)["fullOutput"] == "é" * 50


def test_a_signal_is_reported(host):
    result = host.result("kill -SEGV $$", allow="kill")
    assert (result["exitCode"], result["signal"], result["timedOut"]) == (139, "SIGSEGV", False)
