"""Written for unittest, so that a GPU host needs neither pytest nor any reader."""

import gc
import unittest
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from benchmarks.phantom import phantom_frames, phantom_study
from inference.device import fastest_precision
from inference.engine import OUT_OF_MEMORY, Engine
from inference.frames import FrameReader
from inference.mri import MriReader
from models import bchtnet, h_cnn_vit
from models.card import bundled_folder, read_card
from study.clinical import ClinicalRecord
from tests.agreement import frame_agreement, mri_agreement

GPU = torch.device("cuda", 0)


@unittest.skipUnless(torch.cuda.is_available(), "torch finds no CUDA GPU")
class TestCuda(unittest.TestCase):
    def setUp(self):
        gc.collect()
        torch.cuda.empty_cache()

    def limit_memory(self, megabytes):
        total = torch.cuda.get_device_properties(GPU).total_memory
        torch.cuda.set_per_process_memory_fraction(min(1.0, megabytes * 2**20 / total))
        self.addCleanup(torch.cuda.set_per_process_memory_fraction, 1.0)

    def test_mri_agrees_with_the_plain_way(self):
        for precision in (fastest_precision(GPU), torch.float32):
            difference, correlation = mri_agreement(map(phantom_study, (0, 1)), GPU, precision)
            self.assertLess(difference, 0.01)
            self.assertGreater(correlation, 0.99)

    def test_frames_agree_with_the_plain_way(self):
        difference, correlation = frame_agreement(phantom_frames(5), GPU, fastest_precision(GPU))
        self.assertLess(difference, 0.01)
        self.assertGreater(correlation, 0.99)

    def test_a_worker_thread_gets_the_gpu_and_keeps_earlier_results_whole(self):
        card = read_card(bundled_folder("h-cnn-vit"))
        reader = MriReader(h_cnn_vit.HCnnVit(h_cnn_vit.BUNDLED), {}, card, GPU, torch.float16)
        with ThreadPoolExecutor(1) as worker:
            self.assertEqual(worker.submit(lambda: Engine().device).result(), "cuda:0")
            first = worker.submit(reader.read, phantom_study(0)).result()
            score = first(ClinicalRecord()).score
            second = worker.submit(reader.read, phantom_study(1)).result()
        self.assertEqual(first(ClinicalRecord()).score, score)
        self.assertNotEqual(second(ClinicalRecord()).score, score)

    def test_the_papers_sizes_fit_well_within_a_6_gb_card(self):
        self.limit_memory(4500)
        precision = fastest_precision(GPU)
        mri_card, frame_card = (read_card(bundled_folder(n)) for n in ("h-cnn-vit", "bchtnet"))
        mri = MriReader(h_cnn_vit.HCnnVit(h_cnn_vit.PAPER), {}, mri_card, GPU, precision)
        frames = FrameReader(bchtnet.Bchtnet(bchtnet.PAPER), {}, frame_card, GPU, precision)
        self.assertTrue(0 < mri.read(phantom_study())(ClinicalRecord()).score < 1)
        self.assertTrue(np.isfinite(frames.run(phantom_frames(32))[1]).all())

    def test_running_out_of_memory_falls_back_to_the_cpu_and_says_so(self):
        self.limit_memory(8)
        engine = Engine("cuda")
        prediction = engine.predict(phantom_study(), ClinicalRecord())
        self.assertEqual((prediction.device, engine.notice), ("cpu", OUT_OF_MEMORY))
        expected = Engine("cpu").predict(phantom_study(), ClinicalRecord())
        self.assertEqual(prediction.mri.score, expected.mri.score)
