"""The study in 3D. VTK runs in a process of its own, which starts on first use."""
