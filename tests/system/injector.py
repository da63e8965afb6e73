"""Damages a process that the test started, from outside, as failing hardware would."""

import contextlib
import ctypes
import os
from pathlib import Path

SEIZE, INTERRUPT, DETACH, GET_REGISTERS, SET_REGISTERS = 0x4206, 0x4207, 17, 12, 13
INSTRUCTION_POINTER = 16
libc = ctypes.CDLL(None, use_errno=True)
libc.ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]


@contextlib.contextmanager
def halted(pid):
    """Gives the registers, and sets them afterwards."""
    assert libc.ptrace(SEIZE, pid, None, None) == 0, os.strerror(ctypes.get_errno())
    libc.ptrace(INTERRUPT, pid, None, None)
    os.waitpid(pid, 0x40000000)
    registers = (ctypes.c_uint64 * 27)()
    libc.ptrace(GET_REGISTERS, pid, None, registers)
    yield registers
    libc.ptrace(SET_REGISTERS, pid, None, registers)
    libc.ptrace(DETACH, pid, None, None)


def mappings(pid):
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        fields = line.split()
        yield range(*(int(end, 16) for end in fields[0].split("-"))), fields[1], fields[5:]


def middle_of_memory(pid):
    """Of the largest writable mapping, among those of a size that RAM could have."""
    addresses = max(
        (span for span, mode, _ in mappings(pid) if mode.startswith("rw") and len(span) < 2**33 and span[0] > 2**40),
        key=len,
    )
    return addresses[len(addresses) // 16 * 8]


def overwrite(pid, size):
    address = middle_of_memory(pid)
    with open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
        os.pwrite(memory.fileno(), b"\x17" * size, address)


def flip_bit(pid, bit):
    """Returns the word's address."""
    address = middle_of_memory(pid)
    with halted(pid), open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
        word = int.from_bytes(os.pread(memory.fileno(), 8, address), "little")
        os.pwrite(memory.fileno(), (word ^ 1 << bit).to_bytes(8, "little"), address)
    return address


def jump_to(pid, address):
    with halted(pid) as registers:
        registers[INSTRUCTION_POINTER] = address
        registers[15] = 2**64 - 1  # so that an interrupted system call is not restarted


def trap_in_loop(pid):
    code = next(span for span, mode, _ in mappings(pid) if "x" in mode)
    with open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
        os.pwrite(memory.fileno(), b"\xeb\xfe", code[0])
    jump_to(pid, code[0])
