"""Damages a process that the test started, from outside, as failing hardware would."""

import contextlib
import ctypes
import os
import re
import subprocess
from pathlib import Path

SEIZE, INTERRUPT, DETACH, GET_REGISTERS, SET_REGISTERS = 0x4206, 0x4207, 17, 12, 13
GET_VECTORS, SET_VECTORS, FIRST_VECTOR = 14, 15, 160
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


def flip_bit(pid, bit, address=None):
    """Returns the word's address."""
    address = address or middle_of_memory(pid)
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


def flip_vector_bit(pid, register, bit):
    """Of a process that is halted."""
    state = (ctypes.c_uint8 * 512)()
    libc.ptrace(GET_VECTORS, pid, None, state)
    state[FIRST_VECTOR + 16 * register + bit // 8] ^= 1 << bit % 8
    libc.ptrace(SET_VECTORS, pid, None, state)


def mapping_of_size(pid, size):
    (found,) = (span for span, mode, _ in mappings(pid) if mode == "rw-p" and size <= len(span) < size + 2**20)
    return found


def pointer_to(pid, function):
    """Where the program keeps the address of a library's function."""
    program = os.readlink(f"/proc/{pid}/exe")
    table = subprocess.check_output(["readelf", "-rW", program], text=True)
    start = next(span[0] for span, _, path in mappings(pid) if path == [program])
    return start + int(re.search(rf"^(\w+) .* {function}@", table, re.MULTILINE)[1], 16)


def write_in_function(library, function, change):
    """Changes the first bytes of a function in a library's file, and so in every process that maps it."""
    symbols = subprocess.check_output(["nm", "-D", library], text=True)
    offset = int(re.search(rf"^(\w+) T {function}\b", symbols, re.MULTILINE)[1], 16)
    with open(library, "r+b", buffering=0) as file:
        os.pwrite(file.fileno(), change(os.pread(file.fileno(), 2, offset)), offset)


def running_at(pid, library):
    """The offset in the library's file of the instruction that the process is at, if it is in that library."""
    with halted(pid) as registers:
        address = registers[INSTRUCTION_POINTER]
    spans = [span for span, _, path in mappings(pid) if path == [library]]
    return address - spans[0][0] if any(address in span for span in spans) else None
