import json
import struct

import pytest
from conftest import BAD_INPUT, rigcheck


def lspci(address, device_class, capability, status, secondary=None):
    space = bytearray(256)
    struct.pack_into("<HHHHBBH", space, 0, 0x10DE, 0x2206, 0, 0x10, 0, 0, device_class)
    space[0x34] = 0x40
    if secondary:
        space[0x0E], space[0x19] = 1, secondary
    struct.pack_into("<BBH8xI2xH", space, 0x40, 0x10, 0, 0x42 if secondary else 0x02, capability, status)
    return (
        f"{address} Device\n"
        + "".join(f"{row:02x}: {space[row : row + 16].hex(' ')}\n" for row in range(0, 256, 16))
        + "\n"
    )


DUMP = lspci("00:01.0", 0x0604, 0x105, 0x81, secondary=1) + lspci("01:00.0", 0x0300, 0x104, 0x81)


@pytest.mark.parametrize("text", [DUMP, "\ufeff$ sudo lspci -xxxx\n" + DUMP.upper().replace("\n", " \r\n").strip()])
def test_a_link_is_read_at_both_ends(tmp_path, text):
    (tmp_path / "pci.txt").write_text(text)
    result = json.loads(rigcheck("probe", "--pci", tmp_path / "pci.txt", "--json").stdout)
    gpu = result["machine"]["pcie"][1]
    assert [gpu[key] for key in ("address", "max_speed_gts", "max_width", "speed_gts", "width", "port")] == [
        "0000:01:00.0",
        16,
        16,
        2.5,
        8,
        "0000:00:01.0",
    ]
    assert [advisory["id"] for advisory in result["advisories"]] == ["gpu-link-narrow"]


@pytest.mark.parametrize(
    ("flag", "content"),
    [
        ("--pci", b"hello\n"),
        ("--pci", DUMP[:-400].encode()),
        ("--smbios", b""),
        ("--smbios", b"\x7fELF\x02\x01" * 99),
        ("--smbios", b"_SM3_\x00\x18"),
        ("--topology", b"<topology version='2.0'><object"),
        ("--spd", b"\x23\x11\x0c"),
    ],
)
def test_foreign_or_truncated_input_is_refused(tmp_path, flag, content):
    (tmp_path / "dump").write_bytes(content)
    result = rigcheck("probe", flag, tmp_path / "dump")
    assert (result.returncode, result.stdout) == (BAD_INPUT, "")
    assert f"{tmp_path}/dump: " in result.stderr


def test_serial_numbers_stay_out_unless_asked_for(tmp_path):
    (tmp_path / "dmi.txt").write_text("Memory Device\n\tSize: 8 GB\n\tType: DDR4\n\tSerial Number: SECRET99\n")
    for output in ([], ["--json"]):
        assert (
            "8" in (text := rigcheck("probe", "--smbios", tmp_path / "dmi.txt", *output).stdout)
            and "SECRET99" not in text
        )
        assert "SECRET99" in rigcheck("probe", "--smbios", tmp_path / "dmi.txt", "--serials", *output).stdout


def test_this_machine():
    machine = json.loads(rigcheck("probe", "--json").stdout)["machine"]
    assert machine["topology"]["pus"] >= machine["topology"]["cores"] >= 1
    assert machine["limits"]["open_files"] > 0
