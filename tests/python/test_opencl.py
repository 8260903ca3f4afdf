"""What is particular to OpenCL. With LOCKSTEP_TEST_OPENCL=all, the other tests of arrays run on it too."""

import os
import subprocess
import sys

import numpy as np
import pytest

import lockstep as cp

pytestmark = pytest.mark.skipif(not cp.devices("opencl"), reason="there is no OpenCL device")


def test_its_memory_is_not_passed_off_as_the_hosts():
    with cp.Device("opencl"):
        a = cp.asarray([1.0, 2.0])
        assert a.__dlpack_device__() == (4, 0)
        with pytest.raises(BufferError, match="cannot be shared"):
            a.__dlpack__()
        assert np.from_dlpack(a, device="cpu").tolist() == [1, 2]
        assert cp.from_dlpack(np.ones(2)).device == cp.Device("cpu")
        assert a.view(np.uint64).get().tolist() == np.array([1.0, 2.0]).view(np.uint64).tolist()


def test_it_is_used_only_when_named_and_a_program_may_end_with_work_pending(tmp_path):
    def run(**variables):
        script = "import lockstep as cp; a = cp.arange(9) + 1; cp.cuda.Event().record(); print(a.device)"
        environment = {k: v for k, v in os.environ.items() if not k.startswith(("LOCKSTEP_DEVICE", "POCL_"))}
        environment |= {"POCL_CACHE_DIR": str(tmp_path), **variables}
        return subprocess.run(
            [sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True
        )

    assert "opencl" not in run().stdout
    assert "opencl:0" in run(LOCKSTEP_DEVICE="opencl").stdout
