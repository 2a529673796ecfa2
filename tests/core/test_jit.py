import subprocess
import sys

SCRIPT = """
import sys
import numpy as np
from handshape.networks.preprocessing import space_to_depth

space_to_depth(np.zeros((2, 2, 3), np.uint8))
print(len(space_to_depth.stats.cache_hits), "scipy.linalg" in sys.modules)
"""


def test_a_cached_kernel_loads_without_the_compiler():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True, capture_output=True)
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).split() == ["1", "False"]
