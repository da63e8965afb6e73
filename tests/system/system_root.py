"""A made-up /proc, /sys and kernel log, for RIGCHECK_SYSTEM_ROOT."""

EDAC = "sys/devices/system/edac/mc/mc0/dimm1"
AER = "sys/bus/pci/devices/0000:01:00.0/aer_dev_correctable"
HWMON = "sys/class/hwmon/hwmon0"
MACHINE_CHECK = "0,9,1,-;mce: [Hardware Error]: CPU 1: Machine Check: 0 Bank 3: 9c00000000000135\n"
NOTICE = "6,8,1,-;mce: [Hardware Error]: Machine check events logged\n"


class Root:
    def __init__(self, path):
        self.path, self.env = path, {"CUDA_VISIBLE_DEVICES": "", "RIGCHECK_SYSTEM_ROOT": str(path)}
        self.write(
            {
                "proc/meminfo": "MemTotal: 4000000 kB\nMemAvailable: 2000000 kB\n",
                "proc/sys/kernel/hostname": "rig",
                "etc/machine-id": "one",
                "proc/sys/kernel/random/boot_id": "1" * 32,
                "sys/bus/pci_express/drivers/aer/0000:00:01.0:pcie002": "",
                "dev/kmsg": MACHINE_CHECK,  # which is old
                f"{EDAC}/dimm_label": "DIMM_B2",
                f"{EDAC}/dimm_ce_count": "41",
                AER: "RxErr 0\nBadTLP 900\nTOTAL_ERR_COR 900",
                f"{HWMON}/name": "coretemp",
                f"{HWMON}/temp1_input": "71000",
                f"{HWMON}/temp1_crit": "100000",
                f"{HWMON}/temp1_label": "Package id 0",
            }
        )

    def write(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / "new").write_text(text)
            (self.path / "new").rename(self.path / name)

    def log(self, text):
        with open(self.path / "dev/kmsg", "a") as log:
            log.write(text)
