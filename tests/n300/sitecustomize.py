"""Points the real tt-umd of ttmem's telemetry helper at a stand-in n300, by way of PYTHONPATH.

STANDIN_FOLDER holds the library, and a folder of faults for each board. Two more faults are made here: with
`hang` the helper never answers, and with `sigbus` it dies in the middle of a reply.
"""

import os
import signal
import sys
import time
from pathlib import Path

if "ttmem-telemetry-helper" in sys.argv:
    import tt_umd

    folder = Path(os.environ["STANDIN_FOLDER"])
    board = int(os.environ.pop("TT_VISIBLE_DEVICES").split(":")[1], 16) - 1
    faults = folder / str(board)
    os.environ.update(STANDIN_BOARD=str(board), STANDIN_FAULTS=str(faults))
    with (faults / "starts").open("a") as starts:
        print(os.getpid(), time.monotonic(), file=starts)
    if (faults / "hang").exists():
        os.write(1, f"reading {time.monotonic_ns()} 42.5 21 0.8 25 501 1 19.5.0\n".encode())
        signal.pause()
    if (faults / "sigbus").exists():
        os.write(1, f"reading {time.monotonic_ns()} 99.0 21 0.8 25 501 1 19".encode())
        os.kill(os.getpid(), signal.SIGBUS)

    real_discover = tt_umd.TopologyDiscovery.discover

    def discover(options):
        simulation = tt_umd.SimulationDiscoveryOptions()
        simulation.simulator_path = str(folder / "libstandin_n300.so")
        options.simulation = simulation
        return real_discover(options, soc_descriptor_path=str(folder / "soc_descriptor.yaml"))

    tt_umd.TopologyDiscovery.discover = staticmethod(discover)
