"""Random kernels, checked against the output of the host interpreter. See docs/fuzzing.md."""

from piglit_cl.formats.python import PythonTest
from piglit_cl.framework.test import NamedTest
from piglit_cl.fuzz.features import (
    FEATURE_NAMES,
    OPTIONAL_FEATURES,
    FeatureSet,
    choose_features,
    find_available_features,
)
from piglit_cl.fuzz.generator.kernel import generate_program
from piglit_cl.fuzz.launch import launch_kernel, prepare_kernel

#: A driver that cannot compile a barrier chain would take a whole timeout for it.
ALL_FEATURES = FEATURE_NAMES - {"barrier_chain"}
#: By seed. They do not depend on the device, so every device gets the same kernels.
KERNEL_FEATURES = {
    seed: choose_features(seed, FeatureSet(ALL_FEATURES if seed >= 50 else ALL_FEATURES - OPTIONAL_FEATURES))
    for seed in range(100)
}


def check_random_kernel(cl, seed, available):
    if missing := KERNEL_FEATURES[seed].names - available.names:
        cl.skip(f"the device or --build-options exclude the kernel's features: {', '.join(sorted(missing))}")
    launch_kernel(cl, prepare_kernel(generate_program(seed, KERNEL_FEATURES[seed])))


class RandomKernels(NamedTest, PythonTest):
    def run_in_worker(self, context):
        self.build_options = context.settings.build_options
        super().run_in_worker(context)

    def run(self, cl):
        available = find_available_features(cl, self.build_options)
        for seed in KERNEL_FEATURES:
            cl.subtest(f"seed {seed}", check_random_kernel, cl, seed, available)


RANDOM_KERNELS = RandomKernels("random")
