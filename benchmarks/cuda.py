"""The CUDA tests and then the networks' benchmark: `python -m benchmarks.cuda`."""

import sys
import unittest

import torch

from benchmarks import networks

if __name__ == "__main__":
    tests = unittest.defaultTestLoader.loadTestsFromName("tests.inference.test_cuda")
    passed = unittest.TextTestRunner(verbosity=2).run(tests).wasSuccessful()
    if torch.cuda.is_available():
        networks.main("cuda")
    sys.exit(not passed)
