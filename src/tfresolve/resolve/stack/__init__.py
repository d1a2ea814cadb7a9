"""Choose what everything else is solved around: the framework's build, Python and CUDA."""
